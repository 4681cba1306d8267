package source

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"

	"runlock/backends/internal/sourcetext"
)

const (
	defaultPort = "5432"
	maxHosts    = 32
	// localSocket is the directory in which the packages of Debian and Red Hat have the server's socket.
	localSocket = "/var/run/postgresql"
)

var errBadHost = errors.New("a host or a port in it cannot be read; write HOST:PORT,HOST:PORT in a URL, " +
	"and percent-encode characters such as / ? # and @ in the password")

// An address is a host or the directory of a socket, and a port.
type address struct{ host, port string }

func (a address) isTCP() bool { return !strings.HasPrefix(a.host, "/") }

func (s *settings) namesHost() bool { return s.urlHosts != "" || strings.Join(s.hosts, "") != "" }

// addresses returns the servers in the order of their list.
func (s *settings) addresses() ([]address, error) {
	list, ports, err := s.hostList()
	if err != nil {
		return nil, err
	}
	hosts := strings.Split(list, ",")
	if len(hosts) > maxHosts {
		return nil, fmt.Errorf("it lists more than %d hosts; list only those that can be the primary", maxHosts)
	}
	if err := sourcetext.CheckLengths(hosts...); err != nil {
		return nil, err
	}
	if len(ports) != 1 && len(ports) != len(hosts) {
		return nil, errors.New("its lists of hosts and of ports differ in length; give one port, or one for each host")
	}
	var addresses []address
	for i, host := range hosts {
		a, err := readAddress(host, ports[min(i, len(ports)-1)])
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, a)
	}
	return addresses, nil
}

func (s *settings) hostList() (hosts string, ports []string, err error) {
	named := strings.Join(s.hosts, ",")
	ports = strings.Split(s.ports, ",")
	urlHost, urlPort, _ := strings.Cut(s.urlHosts, ":")
	switch {
	case !s.namesHost() && (s.password != "" || os.Getenv("PGHOST") != ""):
		return "", nil, errors.New("it names no host, and runlock does not read PGHOST; " +
			"name one, or the directory of a socket, as in host=" + localSocket)
	case !s.namesHost():
		return localSocket, ports, nil
	case named == "":
		return s.urlHosts, ports, nil
	case urlHost != "" && urlHost != "localhost": // Prisma needs that word beside a socket
		return "", nil, errors.New("it names hosts both before and after the \"?\"; drop one")
	case s.ports == "":
		ports = []string{urlPort}
	}
	return named, ports, nil
}

// readAddress takes HOST, HOST:PORT, an IPv6 address with or without brackets, or a directory.
// It is strict because messages show the address, and a part of the password may have ended up in it.
func readAddress(text, otherPort string) (address, error) {
	a := address{host: strings.TrimSpace(text)}
	if host, port, err := net.SplitHostPort(a.host); err == nil {
		a = address{host, port}
	}
	a.host = strings.Trim(a.host, "[]")
	if a.port != "" && otherPort != "" && a.port != otherPort {
		return a, errors.New("it has two ports for one host; drop one")
	}
	port, err := strconv.ParseUint(cmp.Or(a.port, otherPort, defaultPort), 10, 16)
	isName := regexp.MustCompile(`^([\w.-]+|/[^=;]*)$`).MatchString(a.host)
	if err != nil || port == 0 || (!isName && net.ParseIP(a.host) == nil) {
		return a, errBadHost
	}
	a.port = strconv.FormatUint(port, 10)
	return a, nil
}
