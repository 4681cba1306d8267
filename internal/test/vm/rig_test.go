//go:build linux && vm

package vm

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

var images = flag.String("images", "", "the directory that image.sh has filled")

// timeout allows for software emulation, in which a call to an SMB server can take a third of a second.
const timeout = 5 * time.Minute

func TestMain(m *testing.M) { bed.Main(m) }

// A lab is guests that can talk only to each other. Each mounts share as /share, which has runlock and gives jobs one journal.
type lab struct {
	share string
}

func newLab(t *testing.T) *lab {
	l := &lab{share: bed.Dir(t)}
	bed.Must(t, os.Chmod(l.share, 0o777))
	bed.Must(t, os.CopyFS(l.share+"/examples", os.DirFS(bed.Root()+"/packaging/examples")))
	bed.Must(t, os.CopyFS(l.share+"/docs", os.DirFS(bed.Root()+"/docs")))
	bed.Must(t, os.WriteFile(l.share+"/runlock", []byte(bed.Read(bed.StaticBinary(t))), 0o755))
	return l
}

type guest struct {
	name, dir string
	argv      []string
	qemu      *bed.Process
}

// A wire is the two loopback ports of a link between guests.
type wire [2]string

func newWire(t *testing.T) wire { return wire{bed.FreePort(t), bed.FreePort(t)} }
func (w wire) otherEnd() wire   { return wire{w[1], w[0]} }

// boot does not wait: the guest's first script does.
func (l *lab) boot(t *testing.T, name string, wires ...wire) *guest {
	g, disk := &guest{name: name, dir: l.share + "/" + name}, bed.Dir(t)+"/disk"
	bed.Must(t, os.Mkdir(g.dir, 0o777))
	bed.Launch(t, bed.Command(bed.Tool(t, "qemu-img", "qemu-utils"), "create", "-q", "-f", "qcow2", "-F", "raw", "-b", *images+"/root.img", disk)).Wait().Silent(0)
	g.argv = []string{
		bed.Tool(t, "qemu-system-x86_64", "qemu-system-x86"), "-accel", "tcg", "-m", "768", "-nodefaults", "-no-reboot", "-display", "none",
		"-serial", "file:" + g.dir + "/console", "-kernel", *images + "/vmlinuz", "-initrd", *images + "/initrd",
		"-append", "console=ttyS0 quiet panic=1 mitigations=off net.ifnames=0 systemd.hostname=" + name, "-drive", "if=virtio,file=" + disk,
		"-virtfs", "local,security_model=none,mount_tag=share,path=" + l.share,
	}
	for i, w := range wires {
		port, _ := strconv.Atoi(w[0])
		g.argv = append(g.argv, "-netdev", fmt.Sprintf("socket,id=n%d,localaddr=127.0.0.1:%s,udp=127.0.0.1:%s", i, w[0], w[1]),
			"-device", fmt.Sprintf("virtio-net-pci,romfile=,netdev=n%d,mac=52:54:00:00:%02x:%02x", i, port>>8, port&0xff))
	}
	g.qemu = bed.Launch(t, bed.Command(g.argv...))
	return g
}

// cutPower loses what the guest has not written to its disk, and boots it again.
func (g *guest) cutPower(t *testing.T) {
	g.qemu.Signal(syscall.SIGKILL)
	g.qemu.Wait()
	g.qemu = bed.Launch(t, bed.Command(g.argv...))
}

// A script is one that the guest's agent runs as root.
type script struct {
	*testing.T
	guest      *guest
	text, path string
}

func (g *guest) start(t *testing.T, format string, args ...any) *script {
	s := &script{t, g, fmt.Sprintf(format, args...), g.dir + "/" + bed.Unique("s") + ".sh"}
	bed.Must(t, os.Rename(bed.Write(t, s.path+".new", s.text), s.path))
	return s
}

func (g *guest) run(t *testing.T, format string, args ...any) bed.Result {
	t.Helper()
	return g.start(t, format, args...).wait()
}

func (s *script) ended() bool { return bed.Read(s.path+".status") != "" }

func (s *script) wait() bed.Result {
	s.Helper()
	bed.AwaitWithin(s, timeout, s.guest.name+" to run "+s.text, func() bool { return s.ended() || !s.guest.qemu.Running() })
	status, err := strconv.Atoi(strings.TrimSpace(bed.Read(s.path + ".status")))
	if err != nil {
		s.Fatalf("the guest is gone: %+v", s.guest.qemu.Wait())
	}
	return bed.NewResult(s, s.guest.name+": "+s.text, status, bed.Read(s.path+".out"), bed.Read(s.path+".err"))
}

const install = "install /share/runlock /usr/local/bin\n"

// A network is a file server and two clients.
type network struct {
	*lab
	server, a, b *guest
}

func newNetwork(t *testing.T) network {
	n, toA, toB := network{lab: newLab(t)}, newWire(t), newWire(t)
	n.server, n.a, n.b = n.boot(t, "server", toA, toB), n.boot(t, "a", toA.otherEnd()), n.boot(t, "b", toB.otherEnd())
	const hosts = `printf "10.0.0.1 server\n10.0.0.2 a\n10.0.0.3 b\n" >>/etc/hosts`
	const client = "set -e; " + install + "ip addr add 10.0.0.%d/24 dev eth0; ip link set eth0 up; " + hosts
	for _, s := range []*script{n.a.start(t, client, 2), n.b.start(t, client, 3), n.server.start(t, `set -e
		ip link add br0 type bridge; for e in eth0 eth1; do ip link set $e master br0 up; done
		ip addr add 10.0.0.1/24 dev br0; ip link set br0 up; `+hosts+`
		install -d -m 777 /srv/nfs /srv/smb
		echo '/srv/nfs 10.0.0.0/24(rw,no_root_squash,no_subtree_check)' >/etc/exports
		printf '[global]\nmap to guest = bad user\n[smb]\npath = /srv/smb\nguest ok = yes\nread only = no\nforce user = root\n' >/etc/samba/smb.conf
		systemctl start rpcbind nfs-server smbd`)} {
		s.wait().Exited(0)
	}
	return n
}

// cut silences a client's link, in both directions.
func (g *guest) cut(t *testing.T) (restore func()) {
	g.run(t, `nft 'add table inet cut; add chain inet cut in { type filter hook input priority 0; }; add chain inet cut out { type filter hook output priority 0; }'
		nft 'add rule inet cut in iifname eth0 drop; add rule inet cut out oifname eth0 drop'`).Silent(0)
	restore = sync.OnceFunc(func() { g.run(t, "nft delete table inet cut").Silent(0) })
	t.Cleanup(restore)
	return restore
}
