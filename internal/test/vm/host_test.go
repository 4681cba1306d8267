//go:build linux && vm

package vm

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

func TestOneHost(t *testing.T) {
	g := newLab(t).boot(t, "host")
	g.run(t, "%s", "set -e; "+install+`
		cp /share/examples/*.service /share/examples/*.timer /etc/systemd/system
		printf '#!/bin/sh\ntrap "echo got TERM; exit 0" TERM; s=$(cat /etc/seconds); sleep $s & echo working; wait\n' >/usr/local/bin/backup
		chmod +x /usr/local/bin/backup; ln -s backup /usr/local/bin/report; echo 0 >/etc/seconds
		install -D -m 600 /share/examples/db.cnf /etc/runlock/db.cnf; sed -i s/db.example.com/127.0.0.1/ /etc/runlock/db.cnf
		systemctl daemon-reload; systemctl start mariadb; sed -n '/^CREATE DATABASE runlock;/,/^GRANT/{p;/^GRANT/q}' /share/docs/cluster.md | mariadb`).Exited(0)

	const units = `run() { systemctl start $1; while systemctl -q is-active $1; do sleep 0.2; done; }
		hold() { echo 600 >/etc/seconds; n=$(count $1 working); systemctl start $1; until [ $(count $1 working) -gt $n ]; do sleep 0.2; done; echo 0 >/etc/seconds; }
		count() { journalctl --sync; journalctl -o cat -t $1 | grep -c "$2"; }
		result() { systemctl show -P Result $1; }
		`
	t.Run("units on one host", func(t *testing.T) {
		g.run(t, "%s", units+`systemctl start backup.timer; systemctl is-active backup.timer; run backup; result backup
			hold backup; systemctl stop backup.timer backup; result backup; count backup 'got TERM'
			hold backup; runlock stop --dir /var/lib/backup-locks backup; while systemctl -q is-active backup; do sleep 0.2; done; result backup
			hold backup; systemctl kill -s KILL --kill-whom=main backup; while systemctl -q is-active backup; do sleep 0.2; done
			run backup; result backup; count backup working`).Printed("active\nsuccess\nsuccess\n1\nexit-code\nsuccess\n5\n")
	})
	t.Run("units on a cluster", func(t *testing.T) {
		// Of three starts in a row, two are in the same hour.
		got := g.run(t, "%s", units+`for i in 1 2 3; do run report; result report; done
			echo $(($(count report working) + $(count runlock '"skipped","name":"report"'))) $(count runlock '"reason":"once-per"')`).Exited(0).Stdout
		if !strings.HasPrefix(got, "success\nsuccess\nsuccess\n3 ") || strings.HasSuffix(got, " 0\n") {
			t.Errorf("the units gave %q", got)
		}
	})
	t.Run("power cut", func(t *testing.T) {
		for _, backend := range []string{"--dir /var/locks", "--shared-dir /var/locks"} {
			g.run(t, "mkdir -p /var/locks; sync").Silent(0)
			name := bed.Unique("job")
			line := "runlock --lease 3s -n " + name + " " + backend
			g.start(t, "%s --once-per 36500d -c ': >/share/host/%s; sleep 600'", line, name)
			bed.AwaitWithin(t, timeout, "the job to start", func() bool { return bed.Exists(g.dir + "/" + name) })
			g.cutPower(t)
			g.run(t, "runlock status --json %s %s", backend, name).Exited(1).Lock("crashed")
			g.run(t, "%s --once-per 36500d echo twice; %[1]s echo ran", line).Printed("ran\n")
		}
	})
}

func TestArm64(t *testing.T) {
	dir := bed.Dir(t)
	build := exec.Command("env", "GOARCH=arm64", "CGO_ENABLED=0", "go", "build", "-buildvcs=false", "-o", dir+"/runlock", bed.Root())
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	account := bed.NewServer(t).Account(t, "")
	for _, backend := range [][]string{{"--dir", dir}, {"--shared-dir", dir}, {"--mysql", account.URL(), "--state-db", account.StateDB(t)}} {
		native := append([]string{"-n", "job"}, backend...)
		emulated := append([]string{bed.Tool(t, "qemu-aarch64-static", "qemu-user-static"), dir + "/runlock"}, native...)
		run := func(args ...string) bed.Result {
			return bed.Launch(t, bed.Command(slices.Concat(emulated, args)...)).Wait()
		}

		holder, job := bed.HoldWith(t, bed.Family, append(emulated, "--once-per", "36500d")...)
		bed.Run(t, append(native, "-E", "9", "true")...).Silent(9)
		bed.Run(t, append([]string{"stop"}, native...)...).Exited(0)
		holder.Wait().Complained(123, "runlock stop")
		run("-c", job.Witness()).Printed(bed.Alone)
		run("--once-per", "36500d", "echo", "twice").Silent(0)
		run("-c", "exit 3").Silent(3)

		holder, job = bed.Hold(t, bed.Simple, native...)
		run("-E", "9", "true").Silent(9)
		job.Release()
		holder.Wait().Silent(0)
	}
}
