//go:build unix

package mkdir

import (
	"context"
	"errors"

	"runlock/backends"
	"runlock/backends/internal/recordfile"
)

const (
	recordFile       = "record"
	stopFile         = "stop"
	replaceOrderFile = "replace"
)

func (b *backend) load(key backends.Key) (record backends.Record, err error) {
	err = b.inSlot(key, func(slot slotDir) (err error) {
		record, err = slot.load()
		return err
	})
	if isGone(err) {
		err = backends.ErrNoRecord
	}
	return record, b.explain(err)
}

func (s slotDir) load() (backends.Record, error) {
	data, err := s.read(recordFile)
	if err != nil {
		return backends.Record{}, err
	}
	return recordfile.Decode(s.pathOf(recordFile), data)
}

func (b *backend) Save(ctx context.Context, record backends.Record, durable bool) error {
	line, err := recordfile.Encode(record)
	if err != nil {
		return err
	}
	return b.explain(b.inSlot(record.Key, func(slot slotDir) error {
		// After a hang of the mount, the lock may be another run's. One that takes it after this
		// check sweeps the new content away before it reads the record.
		return slot.replace(recordFile, line, durable, func() error {
			if err := slot.checkHeldBy(record.Run); err != nil {
				return err
			}
			return ctx.Err()
		})
	}))
}

func (s slotDir) checkHeldBy(run backends.RunID) error {
	t, err := s.current()
	takenOver := err == nil && t.run != run
	if takenOver || errors.Is(err, errNoToken) {
		return errors.New("the lock is no longer this run's")
	}
	return err
}

// PostStop addresses the run that the token names, so it needs no record.
func (b *backend) PostStop(ctx context.Context, holder backends.LockStatus, reason backends.StopReason) error {
	line := recordfile.EncodeStop(holder.Holder(), reason)
	err := retryIfGone(func() error {
		return b.inSlot(holder.Key, func(slot slotDir) error {
			return slot.replace(stopFile, line, false, ctx.Err)
		})
	})
	if isGone(err) { // the lock's directory is gone, and so is its holder
		return nil
	}
	return b.explain(err)
}

func (b *backend) StopPosted(_ context.Context, claim backends.Claim) (reason backends.StopReason, err error) {
	err = b.inSlot(claim.Key, func(slot slotDir) error {
		data, _ := slot.read(stopFile)
		reason = recordfile.FindStop(data, claim.Run)
		if reason != "" {
			return nil
		}
		record, err := slot.load()
		if err == nil && record.Run != claim.Run {
			err = backends.ErrNoRecord
		}
		return err
	})
	return reason, b.explain(err)
}

func (b *backend) SetReplacer(ctx context.Context, claim backends.Claim) error {
	return b.explain(retryIfGone(func() error {
		return b.inNewSlot(claim.Key, func(slot slotDir) error {
			return slot.replace(replaceOrderFile, recordfile.EncodeReplacer(claim.Run), false, ctx.Err)
		})
	}))
}

func (b *backend) LatestReplacer(_ context.Context, key backends.Key) (run backends.RunID, err error) {
	err = b.inSlot(key, func(slot slotDir) error {
		data, err := slot.read(replaceOrderFile)
		run = recordfile.DecodeReplacer(data)
		return err
	})
	if isGone(err) {
		return "", nil
	}
	return run, b.explain(err)
}

// read returns nothing for a file that does not exist.
func (d dir) read(name string) ([]byte, error) {
	f, err := d.openCurrent(name)
	if isGone(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	refreshSize(f)
	return recordfile.Read(f)
}

// replace gives a file new content in one step, unless lastCheck fails just before it.
func (d dir) replace(name string, content []byte, durable bool, lastCheck func() error) error {
	scratch := uniqueName(scratchPrefix)
	err := d.create(scratch, content, durable)
	if err == nil {
		err = lastCheck()
	}
	if err == nil {
		err = d.rename(scratch, name)
	}
	if err != nil {
		_ = d.unlink(scratch)
		return err
	}
	if durable {
		return d.sync()
	}
	return nil
}
