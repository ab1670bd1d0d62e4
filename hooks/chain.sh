[ ! -x "$0.before-delta" ] || exec "$0.before-delta" "$@"
