/** Of a release such as 1.34.3. */
export const minorOf = (version: string): number => Number(version.split('.')[1]);
