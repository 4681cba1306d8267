//go:build linux

package guard_test

import (
	"flag"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

var allMutants = flag.Bool("sim.mutants", false, "remove each safety check in turn, and not only the first two")

// safetyChecks says how to remove each check from the source.
var safetyChecks = []struct{ name, file, old, replacement string }{
	{"lock still held at the start", "run.go", "if !l.keeper.Holds() {", "if false {"},
	{"suspension before a renewal", "lock/heartbeat.go",
		"if spent >= k.traits.KillAfter() {", "if spent = 0; false {"},
	{"lease counts in Holds", "lock/keeper.go",
		"!lost && now.Sub(renewed) < k.traits.KillAfter()", "!lost && !now.Before(renewed)"},
	{"silent heartbeat", "lock/heartbeat.go", "k.m.AfterFunc(timeout,", "k.m.AfterFunc(1000*time.Hour,"},
	{"failed renewal", "lock/heartbeat.go", "if cause == nil {", "if true {"},
	{"lease counts from the sending", "lock/keeper.go",
		"k.renewed, k.lost = sent, false", "k.renewed, k.lost = time.Now(), false"},
	{"renewal at the job's end", "lock/keeper.go",
		"if untilRelease.Err() == nil && k.Holds() {", "if false {"},
	{"loss that shows at the job's end", "supervise/supervise.go", "Losses():\n\t\ts.lostLate(loss)", "Losses():\n_ = loss"},
	{"run that came and went", "state/record.go", "if intruded {", "if intruded && false {"},
	{"intruder after a failed write", "state/record.go", "o.phase == recordSent && o.lock.Gaps() > 0", "false"},
	{"loser lists no live holder", "state/record.go", "if !o.lock.Holds() { //", "if false { //"},
	{"intruder just before the job's end", "held.go", "\tl.owner.LookForIntruder()", ""},
	{"lost lock stops the job", "supervise/supervise.go", "if s.ContinueOnLoss {", "if true {"},
	{"kill within the lease", "supervise/supervise.go", "s.killBy(l.KillBy)", ""},
	{"kill at once beside another holder", "lock/keeper.go", "Loss{Name: k.options.Name, Cause: cause})",
		"Loss{k.options.Name, cause, k.renewed.Add(k.traits.KillAfter())})"},
	{"job is woken", "supervise/supervise.go", "s.job.Resume()", ""},
	{"kernel ends a suspended run", "run.go", "r.group.StartKillTimer()", ""},
	{"failed heartbeat is repeated", "lock/plain.go", "return false, &Unconfirmed{err}", "return false, err"},
	{"lock outlasts the job", "supervise/supervise.go", "s.exited && s.job.Gone()", "s.exited"},
	{"renewal after a wait", "acquire/take.go",
		"if attempt.MaxWait > 0 || a.heartbeatIsDue(grant.Since) {", "if grant.Since = a.m.Now(); false {"},
	{"survivor keeps the lock busy", "acquire/take.go",
		"\tgrant.Mark, err = inspect.CheckSurvivor(", "\tgrant.Mark, _ = inspect.CheckSurvivor("},
	{"children held for", "supervise/supervise.go", "case s.HoldForChildren:", "case false:"},
	{"wait ends on a real holder", "acquire/take.go",
		"return a.takeFreeSlot(ctx, 1, nil)", "return grant, backends.ErrBusy"},
	{"waiter rides out a restart", "acquire/retry.go", "p.Left = a.outageLeft()", ""},
	{"newcomer heeds the lease", "lock/leased_source.go",
		"return l.source.watch.judge(l.claim.Slot, stored)", "return nil"},
	{"cluster needs the lease to start", "lock/leased_source.go",
		"ok && SessionIsProof(l.source.backend) {", "ok {"},
	{"dead holder's lease is waited out", "acquire/retry.go", "p.Left = a.stayLeft(err)", ""},
	{"cluster's session is no proof", "lock/leased.go",
		"sessionErr == nil && slotHasSessionAsProof(l.source.backend, l.claim.Key)", "sessionErr == nil"},
	{"session is a proof", "lock/leased.go",
		"if leaseErr == nil || provenBySession {", "if leaseErr == nil || provenBySession && false {"},
	{"passing newcomer is no loss", "lock/leased.go",
		" && !errors.Is(sessionErr, backends.ErrPassing)", ""},
	{"lease that was set back is no holder", "lock/leased_source.go", "> firstSeen.Fence", "!= firstSeen.Fence"},
	{"fence grows", "lock/leased.go", "max(over.Fence+1, uint64(", "max(1, uint64("},
	{"heartbeats fit half a lease's outage", "lock/leased.go", "min(term/12,", "min(term/4,"},
	{"only ErrBusy is a skip", "refusal.go", "case errors.Is(err, backends.ErrBusy):", "case err != nil:"},
	{"used window", "state/onceper.go",
		"o.last, \"\"); err != nil {", "o.last, \"\"); err != nil && false {"},
	{"attempts are limited", "state/onceper.go", "len(attempts) >= w.attempts ||", "w.attempts <= 1 ||"},
	{"success ends the attempts", "state/onceper.go",
		" || slices.ContainsFunc(attempts, notes.Entry.Succeeded)", ""},
	{"later window keeps its attempts", "state/history.go", "oncePer.contains(own.Window)", "true"},
	{"failure is retried", "state/onceper.go", "if !underWay &&", "if false && !underWay &&"},
	{"pause before the lock", "acquire/acquire.go",
		"seen, err := a.preview(ctx)", "seen, err := (*backends.State)(nil), ctx.Err()"},
	{"pause after the wait", "acquire/acquire.go",
		"grant.Snapshot.PausesErr); err != nil {", "grant.Snapshot.PausesErr); err != nil && false {"},
	{"crashed run is listed", "state/history.go",
		"last.Run != own.Run && h.AddMissing(last)", "last.Run == \"none\""},
	{"crash is listed again after a failover", "state/history.go", " && o.phase < recordSent {", " {"},
	{"window of the invocation", "state/onceper.go",
		"o.record.Window = w.invoked", "o.record.Window = o.m.Wall()"},
	{"window carried over", "state/record.go",
		"if stored.Window.After(o.record.Window) {", "if o.store.OncePer.Applies() {"},
	{"window given back", "state/owner.go", "case oncePer && o.phase >= recordSent:", "case false:"},
	{"unanswered claim", "state/onceper.go", " && !o.claim.inFlight", ""},
	{"claim seen by another run", "state/onceper.go", " && o.lock.LastCheck()", ""},
	{"command found before an eviction", "acquire/replace.go", "if r.cannotRun != nil {", "if false {"},
	{"own window spared", "state/onceper.go", "if first.Record == nil {", "if true {"},
	{"unrecorded holder spared", "acquire/replace.go",
		"if a.store.OncePer.Applies() && !holder.Recorded {", "if false {"},
	{"later request spared", "acquire/replace.go", "\treturn a.checkLatest(ctx)", "\treturn nil"},
	{"overtaken run gives way", "acquire/acquire.go",
		"if err := a.checkLatest(ctx); err != nil {", "if err := error(nil); err != nil {"},
	{"standing request told", "refusal.go", "r.own.acquirer.RequestStands()", "false"},
	{"stop waits for the holder", "acquire/evict.go",
		"\tcase !s.Held:", "\tcase !s.Held || e.asked != nil:"},
	{"overwritten holder is still awaited", "acquire/evict.go",
		"case s.Holder() == \"\" && s.Who().PID == e.asked.Who().PID:", "case false:"},
	{"stop rides out a restart", "acquire/stop.go",
		"ErrBusy) && !errors.Is(err, backends.ErrUnavailable) {", "ErrBusy) {"},
	{"replace rides out a restart", "acquire/retry.go",
		"a.attempts.reached && (a.Wait > 0 || a.Replace)", "a.attempts.reached && a.Wait > 0"},
	{"start rides out a restart", "acquire/retry.go", "return a.backend.Terms().Lease", "return 0"},
	{"plain run does not wait for its server", "acquire/retry.go", "if !a.mustRun() {", "if false {"},
	{"record rides out a restart", "run.go", "timeout = own.acquirer.OutageTimeout()", "timeout = 0"},
	{"holder without a lease is a loss", "lock/leased.go",
		"return true, errSessionTaken", "return false, nil"},
	{"lease taken after a failover is a loss", "lock/leased.go",
		"case hadLease && stored.Fence >= l.fence:", "case false:"},
	{"fence outgrows a lost one", "lock/leased.go", "uint64(max(0, l.m.Wall().UnixMilli()))", "1"},
	{"no start without the only lock", "lock/leased_source.go",
		"if err := take(ctx, attempt); err != nil {",
		"if err := take(ctx, attempt); err != nil && (s.sessions != nil || !errors.As(err, new(*writeError))) {"},
	{"lone lease is checked at the end", "lock/leased.go",
		"if l.session == nil {\n\t\treturn false", "if l.session == nil {\nreturn true"},
	{"forget holds the lock", "forget.go", "defer lock.LetGo(m, held)", "lock.LetGo(m, held)"},
	{"forget erases each slot", "forget.go", "slots = append(slots, s.Slot)", ""},
	{"interrupted attempt is given back", "state/owner.go",
		"case oncePer && o.phase == startNoted:", "case false:"},
	{"failures are counted", "notes/count.go", "h.FailsInARow++", "h.FailsInARow = 1"},
	{"late success is no failure", "notes/count.go", "h.cutRow(e, listedSince)", "_ = listedSince"},
	{"success adds a crash in another slot", "state/history.go", "if s.Crashed() ||", "if"},
	{"history knows of slots from the start", "state/history.go", "h.SeenIn(own.Key, o.store.Slots)", "false"},
	{"success adds a future end in another slot", "state/history.go",
		" || s.Record.Ended.After(future)", " || future.IsZero()"},
	{"held-up run sets no time back", "notes/count.go",
		"if h.HasSlots() && stored.After(e.Time()) {", "if false {"},
	{"contended note is no busy lock", "state/store.go", "return errContended", "return err"},
	{"lease is read under the session if it cannot be written", "lock/leased_source.go",
		"if err := l.checkVacant(stored, stored); err != nil {", "if err := l.checkVacant(stored, stored); false {"},
	{"rivals are looked for with the lock", "acquire/acquire.go", "a.checkRivals(ctx, grant.Snapshot.State)", "error(nil)"},
	{"reader sees a writer's session", "lock/rivals.go", "if session.Held && key", "if false && key"},
	{"rival's survivor keeps the lock busy", "acquire/readers.go", "if !hasHolder {", "if false && !hasHolder {"},
	{"collision is tried again", "acquire/acquire.go", "return errCollided", "return backends.ErrBusy"},
	{"reader lets a waiting writer go first", "acquire/turn.go", "case a.Shared && a.yieldsToWriter(ctx):", "case false:"},
	{"locks are given back", "acquire/list.go", "\t\tl.giveBack(grants)\n\t\tif met", "\t\tif met"},
	{"guest is no run", "state/history.go", "h.MarkGuest(own, o.store.For)", ""},
	{"queue: only the first asks", "acquire/turn.go", "first = a.queue.member.FirstSlot()", ""},
	{"queue: only the first blocks", "acquire/acquire.go", " || a.ahead() > 0", ""},
	{"queue: place is renewed", "queue/queue.go", "q.Joined() && q.RenewalDue() > q.Poll() &&", "q.Joined() &&"},
	{"queue: renewal keeps the place", "queue/queue.go",
		"places[i] = own\n\t\t\treturn places, nil", "return append(slices.Delete(places, i, i+1), own), nil"},
	{"queue: place during a pause", "acquire/acquire.go", "a.keepPlaceDuring(ctx, err)", "err"},
	{"queue: dead waiter lapses", "queue/queue.go", "return now.Sub(p.Renewed).Abs() < p.Term", "return true"},
	{"signal does not cut the lease's write short", "acquire/take.go", "attempt.FinishBy = a.m.Now().Add(limit)", ""},
	{"queue: signal does not cut the place's write short", "queue/queue.go", "context.WithoutCancel(ctx)", "ctx"},
	{"queue: killed waiter goes at once", "queue/queue.go", "len(alive) >= enough || !m.ProcessEnded(p.ProcessID)", "true"},
	{"queue: place goes before the job starts", "run.go", "\tr.list.LeaveQueues(ctx)", ""},
	{"queue: job waits until the place is gone", "acquire/turn.go", "Left: a.queue.member.Lapses()", ""},
	{"queue: limit", "queue/queue.go", ">= limit:", "> limit:"},
	{"verdict: failure", "health/verdict.go",
		"case r.FailuresInARow > r.replaced:", "case r.FailuresInARow > r.replaced+1:"},
	{"verdict: crash that the history lacks", "health/history.go",
		"crashed = append(crashed, *s.Record)", ""},
	{"verdict: crash is the latest run", "notes/count.go",
		"if !h.HasSlots() || e.Ended.IsZero() {", "if !h.HasSlots() {"},
	{"verdict: late", "health/due.go", "return t.Add(r.ExpectEvery)", "return t.Add(2 * r.ExpectEvery)"},
	{"verdict: late without any success", "health/due.go", "cmp.Or(r.LastSuccess, r.First)", "cmp.Or(r.LastSuccess)"},
	{"verdict: hanging", "health/verdict.go",
		"s.AgeAt(r.now()) > r.AlertAfter", "s.AgeAt(r.now()) > 2*r.AlertAfter"},
	{"verdict: unread notes are doubt", "health/survey.go",
		"reports[i].Err = cmp.Or(err, reports[i].Err)", ""},
	{"verdict: future time is doubt", "health/verdict.go",
		"ahead > state.ClockSkew {", "ahead > state.ClockSkew && false {"},
	{"verdict: future time is taken back", "state/history.go",
		"h.DropTimesAfter(o.m.Wall().Add(ClockSkew))", ""},
	{"verdict: replaced run is no failure", "health/history.go",
		"if e.Reason != backends.ByReplace {", "if true {"},
	{"verdict: replaced run hides no failure", "health/history.go",
		"r.replaced++", "r.replaced = h.FailsInARow"},
	{"verdict: often replaced", "health/history.go", "tooOftenReplaced = 10", "tooOftenReplaced = 11"},
	{"verdict: paused job is not late", "health/due.go", ` || !r.PausedUntil("").IsZero()`, ""},
	{"verdict: period after a pause", "health/due.go", "return r.dueAfter(resumed)", "return due"},
	{"verdict: pause excuses no job that was late", "health/due.go",
		"!pause.Since.After(t)", "true"},
	{"verdict: only one period after a pause", "health/due.go",
		"!pause.Since.After(end)", "!pause.Since.After(r.dueAfter(end))"},
}

func TestEachSafetyCheckCanStillBeRemoved(t *testing.T) {
	checker := newTypeChecker(t)
	for _, check := range safetyChecks {
		source := bed.Read(check.file)
		if strings.Count(source, check.old) != 1 {
			t.Errorf("%s: %s does not have exactly one %q", check.name, check.file, check.old)
			continue
		}
		changed := strings.Replace(source, check.old, check.replacement, 1)
		if err := checker.check(check.file, changed); err != nil {
			t.Errorf("%s: the changed source does not compile: %v", check.name, err)
		}
	}
}

func TestSlow_SimulatorCatchesTheRemovalOfEachSafetyCheck(t *testing.T) {
	checks := safetyChecks
	if !*allMutants {
		checks = checks[:2]
	}
	for _, check := range checks {
		overlay := bed.Overlay(t, "guard/"+check.file, check.old, check.replacement)
		t.Run(check.name, func(t *testing.T) {
			t.Parallel()
			simulation := exec.Command("go", "test", "-vet=off", "-overlay", overlay, "-failfast",
				"-run", "Simulated", ".", "-sim.runs=100000")
			out, _ := simulation.CombinedOutput()
			caught := regexp.MustCompile(`(?s)broken promise: ([^:]+):.*-sim.seed=(\d+)`).FindSubmatch(out)
			if caught == nil {
				t.Fatalf("the simulator missed it:\n%.1000s", out)
			}
			t.Logf("caught at seed %s: %s", caught[2], caught[1])
		})
	}
}
