import { closedCluster } from '../support/rig/closed-cluster.ts';

closedCluster();
