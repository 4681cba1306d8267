package sim

import (
	"testing"
	"time"

	"runlock/backends"
	"runlock/internal/test/contract"
)

var abilities = map[Kind][]contract.Ability{
	Kernel:  {contract.Locker, contract.Waiting},
	Token:   {contract.Locker, contract.Expiry},
	Session: {contract.Locker, contract.Waiting, contract.Expiry, contract.Leaser, contract.Sessions},
}

func TestKeepsTheBackendContract(t *testing.T) {
	for kind := range kinds {
		t.Run(kind.String(), func(t *testing.T) {
			t.Parallel()
			contract.Check(t, lockName, abilities[kind], func(lease time.Duration) contract.Store {
				return newContractStore(kind, lease)
			})
		})
	}
}

func newContractStore(kind Kind, lease time.Duration) contract.Store {
	if kind == Kernel {
		lease = 0
	}
	h := newHistory(Scenario{Kind: kind, Lease: lease, Leases: kind == Session})
	return contract.Store{
		Open: func(int) backends.Backend { return h.newProcess(Call{}).backend() },
		Drop: func(key backends.Key) {
			h.locked(func() { h.store.sessions[place{Key: key}].holder.drop() })
		},
	}
}
