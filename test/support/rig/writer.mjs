// usage: node writer.mjs KUBECONFIG_AS_JSON PREFIX
// Until its input ends, writes to the API through the load balancer and follows the pods of `web`. Prints what it saw.
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { loadavg } from 'node:os';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';

const PAUSE_MS = 250;
const GIVE_UP_MS = 5000;

const { clusters, users } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const decoded = (text) => Buffer.from(text, 'base64');
const tls = {
  ca: decoded(clusters[0].cluster['certificate-authority-data']),
  cert: decoded(users[0].user['client-certificate-data']),
  key: decoded(users[0].user['client-key-data']),
};
const stop = new AbortController();
process.stdin.on('end', () => stop.abort()).resume();

/** Each call has a connection of its own, so each meets the load balancer's choice anew. */
function call(method, path, body, signal = AbortSignal.timeout(GIVE_UP_MS)) {
  const url = `${clusters[0].cluster.server}/api/v1/namespaces/default/${path}`;
  const headers = { 'content-type': 'application/json' };
  return new Promise((resolve, reject) => {
    request(url, { ...tls, method, headers, signal, agent: false }, resolve)
      .on('error', reject)
      .end(body && JSON.stringify(body));
  });
}

const seen = { acknowledged: [], failed: 0, longestGapMs: 0, fewestReady: Infinity, podsSeen: 0 };

async function write() {
  let last = performance.now();
  for (let n = 0; !stop.signal.aborted; n++, await delay(PAUSE_MS)) {
    const metadata = { name: `${process.argv[3]}-${n}`, labels: { writer: 'test' } };
    const reply = await call('POST', 'configmaps', { metadata }).catch(() => undefined);
    reply?.on('error', () => {}).resume();
    const gapMs = Math.round(performance.now() - last);
    if (gapMs > seen.longestGapMs) Object.assign(seen, { longestGapMs: gapMs, at: new Date(), loadThen: loadavg()[0] });
    if (reply?.statusCode === 201) {
      seen.acknowledged.push(metadata.name);
      last = performance.now();
    } else {
      seen.failed++;
    }
  }
}

const serves = ({ metadata, status }) =>
  !metadata.deletionTimestamp && status.conditions?.some((each) => each.type === 'Ready' && each.status === 'True');

/** A watch shows every change, so no dip falls between two looks. It lists again only if it has fallen too far behind. */
async function follow() {
  const path = 'pods?labelSelector=app%3Dweb';
  const names = new Set();
  let pods;
  let version;
  const note = () => {
    for (const name of pods.keys()) names.add(name);
    seen.podsSeen = names.size;
    seen.fewestReady = Math.min(seen.fewestReady, [...pods.values()].filter(serves).length);
  };
  while (!stop.signal.aborted) {
    try {
      if (!version) {
        const list = JSON.parse(Buffer.concat(await (await call('GET', path)).toArray()));
        pods = new Map(list.items.map((pod) => [pod.metadata.name, pod]));
        version = list.metadata.resourceVersion;
        note();
      }
      const watch = `${path}&watch=1&allowWatchBookmarks=true&timeoutSeconds=10&resourceVersion=${version}`;
      const input = await call('GET', watch, undefined, AbortSignal.timeout(15_000));
      for await (const line of createInterface({ input })) {
        const { type, object } = JSON.parse(line);
        if (type === 'ERROR' && object.code === 410) version = undefined;
        if (type === 'ERROR') break;
        version = object.metadata.resourceVersion;
        if (type === 'DELETED') pods.delete(object.metadata.name);
        else if (type !== 'BOOKMARK') pods.set(object.metadata.name, object);
        note();
      }
    } catch {
      await delay(PAUSE_MS);
    }
  }
}

await Promise.all([write(), follow()]);
console.log(JSON.stringify(seen));
