# shellcheck shell=bash
# Prints `PATH:HEADER` for each token that the kubelet has given a pod. A token's header is no secret.
grep -rsoE -m 1 '^eyJhbGciOi[A-Za-z0-9_-]*' /var/lib/kubelet/pods/*/volumes/kubernetes.io~projected || true
