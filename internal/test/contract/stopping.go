package contract

import "runlock/backends"

func mailbox(t trial) {
	posted := func(p party, want backends.StopReason) {
		t.Helper()
		if got, err := p.StopPosted(t.Context(), p.claim); got != want || err != nil {
			t.Errorf("StopPosted gives %q, %v, want %q", got, err, want)
		}
	}
	_, release := t.take(t.a)
	t.record(t.a)
	posted(t.a, "")
	holder := t.status(t.b)
	t.expect("posting", t.b.PostStop(t.Context(), holder, backends.ByReplace), nil)
	posted(t.a, backends.ByReplace)
	release()
	t.take(t.b)
	t.record(t.b)
	t.expect("posting to a holder that has left", t.a.PostStop(t.Context(), holder, backends.ByStop), nil)
	posted(t.b, "")
}

func replaceOrder(t trial) {
	a, b := t.a, t.b
	replacer := func(want backends.RunID) {
		t.Helper()
		if got, err := a.LatestReplacer(t.Context(), t.key); got != want || err != nil {
			t.Errorf("LatestReplacer gives %q, %v, want %q", got, err, want)
		}
	}
	replacer("")
	t.expect("setting the replacer", a.SetReplacer(t.Context(), t.a.claim), nil)
	replacer(t.a.claim.Run)
	t.take(t.a)
	t.expect("setting the replacer", b.SetReplacer(t.Context(), t.b.claim), nil)
	t.record(t.a)
	replacer(t.b.claim.Run)
}
