#!/usr/bin/env bash
# Runs one claim, with short flags. It sets up .venv first if need be.
set -euo pipefail

usage() {
    cat <<'TEXT'
Usage: ./launch.sh -c PACK [options] [any flag of `automat --help`]

  -c PACK       the claim pack                 --claim-path
  -a AGENT      the agent, with :ENV or not    --agent
  -A            also archive the run           --archive
  -M MODE       orchestrated or hybrid         --agent-mode
  -r N          recovery rounds                --max-recovery-rounds
  -p PROVIDER   anthropic, openai or gemini    --provider
  -m MODEL      the model                      --model
  -k KEY        the key; a variable is safer   --api-key
  -u URL        a gateway or a local server    --base-url
  -e DIR        grade this run again           --evaluate --artifact-dir
  -h            this text
TEXT
}

[ $# -gt 0 ] || { usage >&2; exit 2; }
flags=()
while [ $# -gt 0 ]; do
    case $1 in
        -h | --help) usage; exit ;;
        -A) flags+=(--archive) ;;
        -c) flags+=(--claim-path) ;;
        -a) flags+=(--agent) ;;
        -M) flags+=(--agent-mode) ;;
        -r) flags+=(--max-recovery-rounds) ;;
        -p) flags+=(--provider) ;;
        -m) flags+=(--model) ;;
        -k) flags+=(--api-key) ;;
        -u) flags+=(--base-url) ;;
        -e) flags+=(--evaluate --artifact-dir) ;;
        *) flags+=("$1") ;;
    esac
    shift
done

root=$(dirname "$(readlink -f "$0")")
if [ ! -e "$root/.venv/.installed" ] && command -v automat >/dev/null; then
    exec automat "${flags[@]}"
fi
make --silent --no-print-directory -C "$root" install >&2
exec "$root/.venv/bin/automat" "${flags[@]}"
