import { type Doc, docs } from '../document.ts';
import type { View } from './layer.ts';

/** The data of one version of a launch template, given by id or by name. */
export async function templateData(
  view: View,
  template: { id?: string; name?: string; version?: string },
): Promise<Doc> {
  const which: Record<string, string> = template.id
    ? { LaunchTemplateId: template.id }
    : { LaunchTemplateName: template.name ?? '' };
  if (!template.id && !template.name) return {};
  const versions = await view.list('ec2', 'DescribeLaunchTemplateVersions', 'launchTemplateVersionSet.item', {
    ...which,
    'LaunchTemplateVersion.1': template.version || '$Default',
  });
  return versions.flatMap((version) => docs(version, 'launchTemplateData'))[0] ?? {};
}
