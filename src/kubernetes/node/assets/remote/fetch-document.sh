# shellcheck shell=bash
# Prints what is at URL, or why it cannot be had.
set -a
# shellcheck source=/dev/null
[ ! -e /etc/keelson/proxy.env ] || . /etc/keelson/proxy.env
set +a
curl -fsSL --globoff --proto '=https' --max-time 20 --url "$URL" 2>&1 | head -c 1000000 || true
