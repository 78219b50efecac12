# shellcheck shell=bash
# Lets the keys in ACCEPTED log in as ACCOUNT, and no longer those in RETIRED. Other people's keys stay.
file=$(getent passwd "$ACCOUNT" | cut -d : -f 6)/.ssh/authorized_keys
cp -p "$file" "$file.new"
{
  printf '%s\n' "${ACCEPTED[@]}"
  grep -vFf <(printf '%s\n' "${ACCEPTED[@]}" "${RETIRED[@]}") "$file" || [ $? = 1 ]
} >"$file.new"
sync "$file.new"
mv "$file.new" "$file"
sync -f "$file"
