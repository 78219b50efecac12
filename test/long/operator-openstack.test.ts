// The operator against the real OpenStack services.
import { it } from 'vitest';
import { expectLife, useScene } from '../operator/scene.ts';
import { openOpenStackAccount } from '../support/openstack/account.ts';
import { useLab } from '../support/openstack/lab.ts';

useLab();
useScene({ openstack: () => openOpenStackAccount() });

it('a cluster on OpenStack is built, scaled and deleted along with its credentials', () => expectLife('openstack'));
