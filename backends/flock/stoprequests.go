package flock

import (
	"context"
	"errors"
	"os"

	"runlock/backends"
	"runlock/backends/internal/recordfile"
)

// PostStop appends to the holder's record, which reaches into any container.
// Only a holder without a record is sent a signal.
func (b *backend) PostStop(_ context.Context, holder backends.LockStatus, reason backends.StopReason) error {
	path, err := b.path(holder.Key)
	if err != nil {
		return err
	}
	if !holder.Recorded {
		return signalHolder(holder.Unrecorded.PID, path, reason)
	}
	path += recordSuffix
	return cannotUseRecord(path, appendStop(path, holder.Record.Run, reason))
}

func appendStop(path string, run backends.RunID, reason backends.StopReason) error {
	f, _, err := openNoLinks(path, os.O_RDWR|os.O_APPEND)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	data, err := recordfile.Read(f)
	if err != nil || recordfile.FindStop(data, run) != "" {
		return err
	}
	_, err = f.Write(recordfile.EncodeStop(run, reason))
	return err
}

func (b *backend) StopPosted(_ context.Context, claim backends.Claim) (backends.StopReason, error) {
	if reason := b.stopSignals.pending(); reason != "" {
		return reason, nil
	}
	l, err := b.lockWithRecord(claim.Key)
	if errors.Is(err, backends.ErrNoStore) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	data, err := l.record.read(l.path+recordSuffix, l.share)
	return recordfile.FindStop(data, claim.Run), err
}
