// Losing three control plane members, and then two.
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { APPLY, loseSecrets, SLOW, Story } from '../recovery/story.ts';
import { eventually, expectEtcdMembers, expectReadyNodes } from '../support/rig/checks.ts';

describe('a cluster with three control planes', SLOW, () => {
  const story = new Story(3, { inside: true });
  const members = () => story.rig.machines('control-plane');
  const file = (name: string) => join(story.rig.lab.folder, name);

  async function expectRefusal(): Promise<void> {
    const { code, stderr } = await story.start(...APPLY).finished;
    expect(code).not.toBe(0);
    expect(stderr).toMatch(/shop needs a restore[^]*keelson restore/);
    expect(stderr).not.toContain('kubeadm init');
  }

  async function expectWhole(secrets: string): Promise<void> {
    expect(await story.kubectl('get', 'secrets', '-o', 'jsonpath={.items[*].data.word}')).toBe(secrets);
    // A restore waits only for the control plane.
    await vi.waitFor(() => expectReadyNodes(story.rig, story.kubeconfig, 4), eventually);
    await expectEtcdMembers(story.rig, story.kubeconfig, members()[0]);
    expect((await story.json('plan')).changes).toEqual([]);
  }

  it('is not initialised again when all three are lost', async () => {
    await story.kubectl('create', 'secret', 'generic', 'a', '--from-literal=word=before');
    await story.run('backup', '-o', file('first'));
    await story.kubectl('create', 'secret', 'generic', 'b', '--from-literal=word=after');
    await story.terminate(members());
    await expectRefusal();
  });

  it('is restored, with its secrets lost too', async () => {
    await loseSecrets(story.account);
    await story.run('restore', file('first'), '--yes');
    await expectWhole(btoa('before'));
  });

  it('is backed up from its last member when two are lost, and restored by a run that follows a killed one', async () => {
    await story.kubectl('create', 'secret', 'generic', 'c', '--from-literal=word=latest');
    await story.terminate(members().slice(0, 2));
    expect((await story.run('backup', '-o', file('second'))).stderr).toContain('etcd has no quorum');
    const killed = story.start('restore', file('second'), '--yes');
    await killed.shows('Running kubeadm init');
    killed.child.kill('SIGKILL');
    await killed.finished;
    await expectRefusal();

    story.rig.controller.vigilant = true;
    await story.run('restore', file('second'), '--yes');
    await expectWhole(`${btoa('before')} ${btoa('latest')}`);
  });
});
