#!/bin/sh
# Usage: install.sh BINARY DESTDIR PREFIX
# Installs runlock, its manual, docs and examples, its completions and its tmpfiles.d rule. Run it from the top of the source tree.
set -eu
binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
destdir=$2
root=$2$3
umask 022

place() { # MODE SOURCE TARGET
	mkdir -p "$(dirname "$root/$3")"
	install -m "$1" "$2" "$root/$3"
}

completion() { # SHELL TARGET
	mkdir -p "$(dirname "$root/share/$2")"
	"$binary" completion "$1" >"$root/share/$2"
}

place 755 "$binary" bin/runlock
place 644 man/runlock.1 share/man/man1/runlock.1
place 644 packaging/tmpfiles.conf lib/tmpfiles.d/runlock.conf
for file in README.md CHANGELOG.md docs/*.md; do
	place 644 "$file" "share/doc/runlock/$file"
	sed 's|packaging/examples/|examples/|g' "$file" >"$root/share/doc/runlock/$file"
done
for file in packaging/examples/*; do
	place 644 "$file" "share/doc/runlock/examples/${file##*/}"
done
completion bash bash-completion/completions/runlock
completion zsh zsh/site-functions/_runlock
completion fish fish/vendor_completions.d/runlock.fish

# Debian's cronutils has a runlock too. It only warns at flags that it does not know,
# so a cluster job that reached it would run on every host.
for found in "$destdir/usr/bin/runlock" "$destdir/bin/runlock" /usr/bin/runlock /bin/runlock; do
	if [ -x "$found" ]; then
		cmp -s "$found" "$binary" ||
			echo "warning: cron's PATH (/usr/bin:/bin) finds another runlock first, $found; remove it, or write $3/bin/runlock in every crontab" >&2
		break
	fi
done
