package conformance

import "runlock/internal/test/contract"

// Under Wine a process is slow to start.
const lease = "1m"

var (
	systemFlockAbilities []contract.Ability
	systemBackends       []backend
)
