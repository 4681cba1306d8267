package sim

import (
	"testing"
	"time"

	"runlock/backends"
	"runlock/internal/test/contract"
)

var abilities = map[Kind][]contract.Ability{
	Kernel: {contract.NoteStore, contract.BlockingLocker, contract.ReplaceOrder},
	Token:  {contract.Expiry, contract.NoteStore, contract.ReplaceOrder},
	Session: {
		contract.BlockingLocker, contract.Expiry, contract.LeaseStore, contract.NoteStore,
		contract.ReplaceOrder, contract.SessionLeaseStore, contract.StateReader, contract.Watcher,
	},
}

func TestKeepsTheBackendContract(t *testing.T) {
	for kind := range kinds {
		t.Run(kind.String(), func(t *testing.T) {
			t.Parallel()
			contract.Check(t, lockName, abilities[kind], func(lease time.Duration) contract.Store {
				return newContractStore(kind, lease, Call{})
			})
		})
	}
}

// Only a call with --forget gets a backend that can erase.
func TestKeepsTheBackendContractForForget(t *testing.T) {
	for kind := range kinds {
		t.Run(kind.String(), func(t *testing.T) {
			t.Parallel()
			declared := append([]contract.Ability{contract.Eraser}, abilities[kind]...)
			contract.Check(t, lockName, declared, func(lease time.Duration) contract.Store {
				return newContractStore(kind, lease, Call{Forget: true})
			})
		})
	}
}

func newContractStore(kind Kind, lease time.Duration, call Call) contract.Store {
	if kind == Kernel {
		lease = 0
	}
	h := newHistory(Scenario{Kind: kind, Lease: lease, Leases: kind == Session})
	return contract.Store{
		Open: func(int) backends.Backend { return h.newProcess(call).backend() },
		Drop: func(key backends.Key) {
			h.locked(func() { h.store.sessions[place{Key: key}].holder.drop() })
		},
	}
}
