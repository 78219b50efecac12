export type Level = 'debug' | 'info' | 'warn' | 'error';
export type Log = (level: Level, message: string, fields?: Record<string, unknown>) => void;

/** One JSON object a line. */
export function jsonLog(write: (line: string) => void, verbose: boolean): Log {
  return (level, message, fields) => {
    if (level === 'debug' && !verbose) return;
    write(`${JSON.stringify({ time: new Date().toISOString(), level, message, ...fields })}\n`);
  };
}
