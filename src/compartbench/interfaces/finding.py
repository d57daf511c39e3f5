"""Finds a shared library where the loader would."""

MOST_LIBRARY_BYTES = 512 << 20
# For a shell: sets `path` to the file of the library `$1`, which is a path, a soname, or a name
# such as libz.
FIND_LIBRARY = r"""
name=$1; path=
case $name in */*) path=$name;; *.so|*.so.*) ;; lib*) name=$name.so;; *) name=lib$name.so;; esac
[ -n "$path" ] || for folder in $(echo "$LD_LIBRARY_PATH" | tr : ' '); do
  for file in "$folder/$name" "$folder/$name".*; do
    [ -z "$path" ] && [ -f "$file" ] && path=$file
  done
done
[ -n "$path" ] || path=$(PATH=$PATH:/sbin:/usr/sbin ldconfig -p | awk -v name="$name" '
  $2 ~ /64|double/ && $1 == name && !exact { exact = $NF }
  $2 ~ /64|double/ && index($1, name ".") == 1 && !longer { longer = $NF }
  END { print (name ~ /[.]so$/ && longer) || !exact ? longer : exact }')
[ -f "$path" ] && path=$(realpath "$path") || exit 1
"""
