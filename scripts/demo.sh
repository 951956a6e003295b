#!/usr/bin/env bash
# Shows three agents on loopback at work. `./dev demo` builds what it needs first.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH=$PWD/build:$PATH

work=$(mktemp -d -t picket-demo.XXXXXX)
export PICKET_SOCKET=$work/n1.sock
agents=()
tracer=

bold='' plain=''
if [[ -t 1 && -z ${NO_COLOR:-} ]]; then bold=$'\e[1m' plain=$'\e[0m'; fi

chapter() { printf '\n%s== %s ==%s\n' "$bold" "$1" "$plain"; }

say() {
  printf '\n%s\n' "$*" | fmt -w 80
  if [[ -t 1 ]]; then sleep 1; fi
}

show() {
  printf '%s$ %s%s\n' "$bold" "$*" "$plain"
  "$@" 2>&1
}

# eventually COMMAND...: tries until it succeeds, for up to 20 s.
eventually() {
  for _ in {1..200}; do
    if "$@" >/dev/null 2>&1; then return; fi
    sleep 0.1
  done
  echo "demo: gave up waiting for: $*" >&2
  tail "$work"/*.log >&2
  return 1
}

# shows WORD KIND NAME...: whether each of them is listed with WORD.
shows() {
  local word=$1 table
  shift
  table=$(picket get "$@") && ! tail -n +2 <<<"$table" | grep -qvw -- "$word"
}

is_gone() { ! picket get "$@"; }
three_vote() { (($(picket status | grep -cw voter) == 3)); }
no_pod_files() { [[ -z $(find "$work"/*/pods -mindepth 1 -print -quit) ]]; }

clean_up() {
  trap '' INT TERM
  set +e
  [[ -z $tracer ]] || kill "$tracer" 2>/dev/null
  {
    picket delete jobs --all
    picket delete pods --all
    picket delete namespace team
  } >/dev/null 2>&1
  eventually no_pod_files
  kill "${agents[@]}"
  wait
  rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

# In a session of its own, so that Ctrl-C leaves it up to stop its pods.
start_agent() {
  local name=$1
  shift
  setsid picket agent --node-name "$name" --data-dir "$work/$name" --socket "$work/$name.sock" \
    --listen 127.0.0.1:0 --capacity cpu=1,memory=1Gi "$@" >"$work/$name.log" 2>&1 &
  agents+=($!)
}

# fill NODE NAME COMMAND: a pod that takes the node's one CPU.
fill() {
  picket apply -f - <<YAML
apiVersion: v1
kind: Pod
metadata: {name: $2}
spec:
  nodeSelector: {kubernetes.io/hostname: $1}
  terminationGracePeriodSeconds: 3
  containers:
    - {name: main, command: $3, resources: {requests: {cpu: 1}}}
YAML
}

form_a_mesh() {
  chapter "A mesh of three agents"
  say "Each agent offers one CPU. The first founds the mesh, and the others join it with its token."
  local token
  start_agent n1
  eventually picket token
  token=$(picket token)
  start_agent n2 --join "$token"
  start_agent n3 --join "$token"
  eventually three_vote
  show picket get nodes
  show picket run --replicas 3 -- printenv PICKET_NODE
  picket delete jobs --all >/dev/null
}

count_quota() {
  chapter "1. A quota counts each pod once"
  say "A team may use 100m of CPU. Pods of 50m and 40m fit, and both run."
  show picket apply -f examples/quota
  eventually shows Running pods -n team
  show picket get quota -n team
  say "One more, of 11m, does not fit, and the refusal gives the numbers."
  if show picket apply -f examples/over-quota.yaml; then return 1; fi
  picket delete namespace team >/dev/null
  eventually is_gone namespace team
}

route_around_a_zombie() {
  chapter "2. A pod that will not die holds up nobody"
  say "All three nodes are full."
  fill n1 undead "[sh, -c, 'echo \$\$\$\$; exec $PWD/build/hold traceable -- sleep 600']"
  fill n2 busy-2 '[sleep, "600"]'
  fill n3 busy-3 '[sleep, "600"]'
  eventually shows Running pods
  local pid
  eventually sh -c 'picket logs undead | grep .'
  pid=$(picket logs undead)
  eventually grep -qx sleep "/proc/$pid/comm"
  hold trace "$pid" 120 >"$work/tracer.log" &
  tracer=$!
  eventually grep -q ready "$work/tracer.log"

  say "A debugger attaches to the pod on n1, so that once killed it stays a zombie." \
    "We delete that pod, and a new job is promised its room: it is Pipelined."
  show picket delete pod undead --wait=false
  show picket run --detach --name next -- sleep 600
  show picket get pods -o wide

  say "The grace period (3 s) ends, the pod is killed, and 2 s later it is still there." \
    "picket names the culprit and takes back the promise."
  eventually shows ReleasingFailed pod undead
  show picket status

  say "As soon as n2 is free, the job runs there."
  show picket delete pod busy-2
  eventually shows Running job next
  show picket get pods -o wide

  say "The debugger lets go. The pod disappears and n1's room returns, unaided."
  kill "$tracer"
  tracer=
  eventually is_gone pod undead
  show picket status
}

run_gangs() {
  chapter "3. A gang starts whole or not at all"
  say "Only n1 is free, so a gang of three starts nothing. A second one, sent to another agent, waits behind it."
  show picket apply -f examples/gang.yaml
  echo "$bold\$ sed s/train/retrain/ examples/gang.yaml | picket --socket n3.sock apply -f -$plain"
  sed s/train/retrain/ examples/gang.yaml | picket --socket "$work/n3.sock" apply -f -
  show picket get jobs train retrain

  say "We free the other two nodes. Each gang needs all three, so they run one after the other."
  show picket delete job next
  show picket delete pod busy-3
  eventually shows Completed jobs train retrain
  show picket logs job/train
  show picket logs job/retrain
  show picket get jobs
}

form_a_mesh
count_quota
route_around_a_zombie
run_gangs
say "That is all. The agents and their pods are now removed."
