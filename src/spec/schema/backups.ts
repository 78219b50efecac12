import * as z from 'zod';
import * as field from '../fields.ts';

/** The defaults, which `init` and `import` write out. */
export const USUAL_BACKUPS = { every: '1h', keep: { hourly: 24, daily: 14 } };

export const backupsSchema = z.strictObject({
  every: field.duration('1m', '7d').default(USUAL_BACKUPS.every).describe('The time between two backups.'),
  keep: z
    .strictObject({
      hourly: z
        .int()
        .min(0)
        .max(1000)
        .default(USUAL_BACKUPS.keep.hourly)
        .describe('For how many hours one backup each is kept.'),
      daily: z
        .int()
        .min(0)
        .max(3660)
        .default(USUAL_BACKUPS.keep.daily)
        .describe('For how many days one backup each is kept.'),
    })
    .prefault({})
    .describe('Which backups stay. The newest always does.'),
  bucket: z
    .string()
    .max(300)
    .optional()
    .describe(
      "An existing bucket's name or URL, with an optional prefix. Default: one that Keelson makes. Required on OpenStack, as the URL of a bucket in an S3-compatible store.",
    ),
});

export type BackupsSpec = z.output<typeof backupsSchema>;
