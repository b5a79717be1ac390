#!/usr/bin/env bash
# Fuzzes each target in turn. The corpus grows in BUILD/corpus, and a failing input is saved in BUILD/findings.
# Usage: run.sh BUILD SECONDS [TARGET...]
set -euo pipefail

build=$1
seconds=$2
shift 2
(($# > 0)) || set -- watch kubeconfig pem state duration health grant ingress certificate subject

# Made here, so that the repository holds no private key.
make_pem_seeds() {
  local corpus=$1
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=seed -keyout "$corpus/key.pem" \
    -addext subjectAltName=DNS:hook.shop.svc,IP:10.0.0.1 -addext 'nameConstraints=permitted;DNS:svc' \
    -out "$corpus/certificate.pem" 2>/dev/null
  openssl x509 -in "$corpus/certificate.pem" -outform DER -out "$corpus/certificate.der"
  openssl ec -in "$corpus/key.pem" -outform DER -out "$corpus/key.der" 2>/dev/null
  openssl genrsa -traditional -out "$corpus/rsa.pem" 2048
}

mkdir -p "$build/findings"
for target; do
  corpus=$build/corpus/$target
  log=$build/$target.log
  mkdir -p "$corpus"
  if [[ $target == pem ]]; then
    make_pem_seeds "$corpus"
  else
    cp "$(dirname "$0")/seeds/$target"/* "$corpus"
  fi
  if ! FUZZ_TARGET=$target "$build/fuzzer" -max_total_time="$seconds" -max_len=8192 -timeout=60 -print_funcs=0 \
    -artifact_prefix="$build/findings/$target-" "$corpus" >"$log" 2>&1; then
    tail -n 60 "$log"
    echo "Repeat it with: FUZZ_TARGET=$target $build/fuzzer $build/findings/$target-*" >&2
    exit 1
  fi
  echo "fuzz $target: $(tail -n 1 "$log")"
done
