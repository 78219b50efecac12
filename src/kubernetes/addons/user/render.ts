// Reads and renders the spec's add-ons on the caller's side, once for each run.
import { hashOf } from '../../../base/hash.ts';
import type { AddonSpec } from '../../../spec/addons.ts';
import { type Rendering, renderChart } from './helm.ts';
import { broken, readManifests } from './manifests.ts';
import { idOf, namespaceOf, stageOf, type UserAddon, type UserObject } from './objects.ts';

async function render(rendering: Rendering, { name, manifests = [], helm }: AddonSpec): Promise<UserAddon> {
  const place = `spec.addons[${name}]`;
  if (helm) return renderChart(rendering, name, helm, `${place}.helm`);
  const objects: UserObject[] = [];
  for (const [index, path] of manifests.entries()) {
    objects.push(...(await readManifests(rendering.directory, path, `${place}.manifests[${index}]`)));
  }
  return { name, objects, namespace: 'default', hash: hashOf(objects.map(({ manifest }) => manifest)) };
}

/** Each would undo the other's fields. Namespaces and definitions are often repeated word for word, which is harmless. */
function refuseTwins(addons: readonly UserAddon[]): void {
  const seen = new Map<string, UserObject>();
  for (const addon of addons) {
    for (const object of addon.objects) {
      const { manifest, source } = object;
      const id = idOf(manifest, stageOf(manifest) === 'foundations' ? undefined : namespaceOf(addon, manifest));
      const twin = seen.get(id);
      if (twin && hashOf(twin.manifest) !== hashOf(manifest)) {
        throw broken(source, `${id} is also defined, differently, at ${twin.source}`, 'Keep one of the two.');
      }
      seen.set(id, object);
    }
  }
}

export async function renderAddons(rendering: Rendering): Promise<UserAddon[]> {
  const addons: UserAddon[] = [];
  for (const addon of rendering.document.spec.addons) addons.push(await render(rendering, addon));
  refuseTwins(addons);
  return addons;
}
