#!/usr/bin/env bash
# usage: check_portable.sh BUILD_FOLDER. The binary must need only glibc 2.28. Installed, or unpacked from either package,
# it must work outside the checkout.
set -euo pipefail
build=$(cd "$1" && pwd)
prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT

fail() {
  echo "check_portable: $1" >&2
  exit 1
}

cmake --install "$build" --prefix "$prefix" >/dev/null
for binary in "$build/assay" "$prefix/bin/assay"; do
  dynamic=$(readelf --dynamic "$binary")
  others=$(grep NEEDED <<<"$dynamic" | grep -vE '\[(libc|libm|libdl|librt|libpthread|ld-linux[^.]*)\.so' || true)
  [ -z "$others" ] || fail "$binary needs $others"
  ! grep -E 'RPATH|RUNPATH' <<<"$dynamic" || fail "$binary has a search path"
  newest=$(readelf --version-info "$binary" | grep -oE 'GLIBC_2\.[0-9]+' | cut -d. -f2 | sort -n | tail -n 1)
  [ "$newest" -le 28 ] || fail "$binary needs glibc 2.$newest"
done

cpack --config "$build/CPackConfig.cmake" -B "$prefix/packages" >/dev/null
mkdir "$prefix/tarball" "$prefix/deb"
tar -xzf "$prefix"/packages/*.tar.gz -C "$prefix/tarball" --strip-components 1
(cd "$prefix/deb" && cmake -E tar xf "$prefix"/packages/*.deb && tar -xf data.tar.* && tar -xf control.tar.*)
grep -qxF 'Depends: libc6 (>= 2.28)' "$prefix/deb/control" || fail "the .deb asks for more than glibc 2.28"

for installed in "$prefix" "$prefix/tarball" "$prefix/deb/usr"; do
  cd "$installed"
  CUDA_VISIBLE_DEVICES='' bin/assay >output.txt
  if ! grep -q RECORDED output.txt || [ ! -s assay-recorded-h100.html ] || [ ! -s share/man/man1/assay.1 ] ||
    ! bin/assay predict --model qwen3-8b --gpu h100 >/dev/null || ! bin/assay lint hgx-node >/dev/null; then
    fail "the assay in $installed did not work"
  fi
done
