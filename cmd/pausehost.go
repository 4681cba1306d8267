package cmd

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"runlock/backends"
	"runlock/guard"
	"runlock/guard/notes"
)

// hostsNamed is how many of the known hosts a warning offers.
const hostsNamed = 5

// warnOfUnknownHost is for a pause of a misspelt host, which would stop nobody. It takes an empty name
// for all locks. The pause stays, since the host may be new.
func warnOfUnknownHost(ctx context.Context, backend backends.Backend, name, host string, stderr *console) {
	var hosts []string
	var err error
	collectOften()
	for _, withHistory := range []bool{false, true} { // the records are cheaper, and usually have the host
		hosts, err = hostsSeen(ctx, backend, guard.SurveyRequest{Name: name, WithHistory: withHistory})
		if slices.ContainsFunc(hosts, notes.Pause{Host: host}.Covers) {
			return
		}
	}
	if err != nil {
		stderr.say("the pause is set, but whether host %q has ever run a job cannot be told: %v", host, err)
		return
	}
	subject := "in no lock's history"
	if name != "" {
		subject = fmt.Sprintf("not in the history of %q", name)
	}
	stderr.say("the pause is set, but host %q is %s%s; "+
		"if it is misspelt, --resume it and pause the right one", host, subject, offerHosts(hosts))
}

// hostsSeen returns the hosts of holders and past runs, in order. With an error, some may be missing.
func hostsSeen(ctx context.Context, backend backends.Backend, req guard.SurveyRequest) ([]string, error) {
	reports, err := guard.Survey(ctx, backend, req)
	hosts := map[string]bool{}
	for _, r := range reports {
		err = cmp.Or(err, r.Err)
		for _, s := range r.Slots {
			hosts[s.Who().Host] = true
		}
		for _, run := range r.History {
			hosts[run.Host] = true
		}
	}
	delete(hosts, "")
	return slices.Sorted(maps.Keys(hosts)), err
}

func offerHosts(hosts []string) string {
	if len(hosts) == 0 {
		return ""
	}
	return " (seen: " + someOf(hosts, hostsNamed, ", ") + ")"
}
