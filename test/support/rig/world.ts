// What a cloud's adapter tells the rig.

/** The lab's range: give it to the spec as `network.cidr`. Its first four addresses must stay free. */
export const LAB_CIDR = '10.77.0.0/16';

export interface WorldMachine {
  /** As the cloud's metadata service would give them. */
  id: string;
  zone: string;
  hostname: string;
  privateIp: string;
  publicIp?: string;
  ipv6?: string;
  /** What the cloud's controller manager would insist on. */
  nodeName: string;
  providerId: string;
  /** Its image lacks containerd and Kubernetes, as the cloud's own would. */
  stock?: boolean;
  /** Asked once, at boot. Plain or gzip. */
  userData(): Promise<Uint8Array>;
}

export interface WorldBalancer {
  /** A host name, which the rig resolves, or an address, which it takes. */
  host: string;
  internal: boolean;
  listeners: { port: number; targets: { address: string; port: number }[] }[];
}

export interface World {
  /** The rig boots a machine when it appears here, and cuts its power when it goes. */
  machines: WorldMachine[];
  balancers: WorldBalancer[];
}

export interface CloudAdapter {
  /** Points Keelson at the cloud. The loopback ports that it names are carried into the lab's network. */
  env: Record<string, string>;
  /** Further loopback ports that Keelson needs. */
  ports?: number[];
  /** Reads the cloud past its faults and its call log. */
  observe(): Promise<World>;
}
