# shellcheck shell=bash
# Gives the steward its ORDERS for backups, in FILE. It reads them anew every few seconds.
getent group keelson-steward >/dev/null || useradd -rUM -d /nonexistent -s /usr/sbin/nologin keelson-steward
install -m 640 -g keelson-steward /dev/null "$FILE.new"
printf %s "$ORDERS" >"$FILE.new"
sync "$FILE.new"
mv "$FILE.new" "$FILE"
