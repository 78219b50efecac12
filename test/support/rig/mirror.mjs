// Serves what labs/mirror-lab made, and runs its proxy. It needs network and mount namespaces of its own.
// The mirror is on loopback and its name is in this process's /etc/hosts alone, so machines reach it only by the proxy.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { connect } from 'node:net';
import { join, normalize } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

const { folder, host, proxy, from } = JSON.parse(process.argv[2]);
const { hostname, port, username, password } = new URL(proxy);
process.chdir(folder);

function serve({ url, method }, response) {
  const path = normalize(decodeURIComponent(url.split('?')[0]));
  // As pkgs.k8s.io does.
  if (path.startsWith('/kubernetes/'))
    return response.writeHead(302, { location: url.replace('kubernetes', 'cdn') }).end();
  const stat = statSync(join('www', path), { throwIfNoEntry: false });
  if (!stat?.isFile()) return response.writeHead(404, { 'content-length': 0 }).end();
  const type = path.includes('/manifests/') ? 'application/vnd.oci.image.manifest.v1+json' : 'application/octet-stream';
  response.writeHead(200, { 'content-length': stat.size, 'content-type': type });
  if (method === 'HEAD') response.end();
  else createReadStream(join('www', path), { highWaterMark: 2 ** 20 }).pipe(response);
}

const tls = { key: readFileSync('server.key'), cert: readFileSync('server.crt') };
await once(createServer(serve).listen(80, '127.0.0.1'), 'listening');
await once(createSecureServer(tls, serve).listen(443, '127.0.0.1'), 'listening');

writeFileSync('hosts', `127.0.0.1 localhost ${host}\n`);
execFileSync('mount', ['--bind', 'hosts', '/etc/hosts']);
const settings = [`Listen ${hostname}`, `Port ${port}`, `Bind ${from}`, `BasicAuth ${username} ${password}`];
writeFileSync('proxy.conf', [...settings, 'Timeout 600', 'LogLevel Connect', 'LogFile "proxy.log"', ''].join('\n'));
const tinyproxy = spawn('tinyproxy-bin/usr/bin/tinyproxy', ['-d', '-c', 'proxy.conf'], { stdio: 'inherit' });
tinyproxy.on('exit', () => process.exit(1));
process.on('disconnect', () => tinyproxy.kill('SIGKILL'));

const answers = () =>
  new Promise((resolve) => {
    const socket = connect(Number(port), hostname, () => resolve(socket.end())).on('error', () => resolve(false));
  });
while (!(await answers())) await delay(100);
process.send('ready');
