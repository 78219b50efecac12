// moto spends most of a test answering questions that it has just answered. This gives the same answers sooner.
import { type Handler, type Reply, succeeded } from './reply.ts';

const READ = /^(Describe|List|Get(?!CallerIdentity))/;
/** For the slow listings, the only writes that can change them. Any write can change any other listing. */
const CHANGED_ONLY_BY: Record<string, RegExp> = {
  'ec2:DescribeInstanceTypes': /^$/,
  'ec2:DescribeInstanceTypeOfferings': /^$/,
  'ec2:DescribeImages': /Image|Snapshot|Tags/,
  'ec2:DescribeSnapshots': /Image|Snapshot|Tags/,
};

export function withReadCache(moto: Handler): Handler {
  const known = new Map<string, { name: string; reply: Reply }>();
  return async (request) => {
    // Another account may write to a bucket.
    if (request.service === 's3') return moto(request);
    if (!READ.test(request.action)) {
      for (const [key, { name }] of known) if (CHANGED_ONLY_BY[name]?.test(request.action) ?? true) known.delete(key);
      return moto(request);
    }
    const key = `${request.name} ${request.url} ${request.body}`;
    const held = known.get(key)?.reply;
    if (held) return { ...held, headers: { ...held.headers, date: new Date().toUTCString() } };
    const reply = await moto(request);
    // A balancer moves on to its next state by being read.
    if (succeeded(reply) && !reply.body.includes('provisioning'))
      known.set(key, { name: request.name, reply: { ...reply } });
    return reply;
  };
}
