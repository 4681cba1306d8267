package ability_test

import (
	"errors"
	"testing"

	"runlock/backends"
	"runlock/guard/ability"
	"runlock/internal/test/guardtest"
)

// withTerms has every interface of storage, whatever its terms say.
type withTerms struct {
	guardtest.Sessions
	terms backends.Terms
}

func (w withTerms) Terms() backends.Terms { return w.terms }

func TestAbilitiesGoByInterfacesAndTerms(t *testing.T) {
	b := guardtest.New()
	for _, c := range []struct {
		name                 string
		backend              backends.Backend
		notes, leases, proof bool
	}{
		{"only the basics", struct{ backends.Backend }{b}, false, false, false},
		{"notes", b, true, false, false},
		{"only leases", b.AsLeaseOnly(), true, true, false},
		{"cluster", b.AsCluster(), true, true, false},
		{"single server", b.AsSingleServer(), true, true, true},
		{"no store", withTerms{terms: backends.Terms{NoStore: backends.ErrNoStore}}, false, false, false},
	} {
		set := ability.Of(c.backend)
		notes, err := set.NoteStore()
		if (notes != nil) != c.notes || errors.Is(err, backends.ErrNoStore) == c.notes {
			t.Errorf("%s: has notes %v, with %v", c.name, notes != nil, err)
		}
		if leases := set.LeaseStore() != nil; leases != c.leases || set.SessionIsProof() != c.proof {
			t.Errorf("%s: has leases %v, and a session is proof %v", c.name, leases, set.SessionIsProof())
		}
	}
}
