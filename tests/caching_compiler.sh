# The body of the tests' `cc`, for bash, after lines that set $real, $ccache and $cache.
# Each run builds the same sources in a new workspace. ccache takes one source at a time and
# never links, so a command that does more is taken apart. All else goes to the real compiler.
[[ $PWD == */compartbench-???????? && -w $cache && -w src ]] || exec "$real" "$@"
export CCACHE_DIR=$cache/$UID CCACHE_TEMPDIR=$cache/$UID/tmp CCACHE_BASEDIR=$PWD
export CCACHE_NOHASHDIR=1 CCACHE_NOSTATS=1 CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime

flags=() previous=
for word; do
  case $previous:$word in
  *:-c) exec "$ccache" "$real" "$@" ;;
  *:-[ESM]* | *:-x* | *:-) exec "$real" "$@" ;;
  *:-[DI]*) flags+=("$word") ;;
  *:-o | -o:* | *.[coaS] | *.so | *.so.* | *:-[lL]* | *:-Wl,*) ;;
  *) flags+=("$word") ;;
  esac
  previous=$word
done

link=()
for word; do
  if [[ $word == [!-]*.c ]]; then
    object=src/object-$$-${#link[@]}.o
    # The command as it was given then says what is wrong, in its own words.
    "$ccache" "$real" "${flags[@]}" -c -o "$object" "$word" 2>/dev/null || exec "$real" "$@"
    word=$object
  fi
  link+=("$word")
done
exec "$real" "${link[@]}"
