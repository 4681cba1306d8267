package mkdir

import (
	"cmp"
	"context"
	"os"
	"syscall"

	"runlock/backends/internal/recordfile"
	"runlock/guard"
)

const (
	recordFile = "record"
	stopFile   = "stop"
)

func (b *backend) Load(_ context.Context, key guard.Key) (guard.Record, error) {
	return b.load(b.place(key))
}

func (b *backend) load(p place) (guard.Record, error) {
	data, err := p.read(recordFile)
	if err != nil {
		return guard.Record{}, b.explain(err)
	}
	return recordfile.Decode(p.entry(recordFile), data)
}

func (b *backend) Save(ctx context.Context, record guard.Record, durable bool) error {
	line, err := recordfile.Encode(record)
	if err == nil {
		err = b.place(record.Key).replace(ctx, recordFile, line, durable)
	}
	if err != nil {
		return b.explain(err)
	}
	return nil
}

// PostStop addresses the run that the token names, so it needs no record.
func (b *backend) PostStop(ctx context.Context, holder guard.Sighting, reason guard.StopReason) error {
	line, err := recordfile.EncodeStop(holder.Holder(), reason)
	if err == nil {
		err = b.place(holder.Key).replace(ctx, stopFile, line, false)
	}
	if err != nil && !isGone(err) { // swept by a new holder; the request is repeated if it still matters
		return b.explain(err)
	}
	return nil
}

func (b *backend) StopPosted(_ context.Context, claim guard.Claim) (guard.StopReason, error) {
	p := b.place(claim.Key)
	data, _ := p.read(stopFile)
	if reason := recordfile.FindStop(data, claim.Run); reason != "" {
		return reason, nil
	}
	record, err := b.load(p)
	if err == nil && record.Run != claim.Run {
		err = guard.ErrNoRecord
	}
	return "", err
}

// read returns nothing for a file that does not exist.
func (p place) read(name string) ([]byte, error) {
	f, err := os.OpenFile(p.entry(name), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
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

// replace gives a file new content at one stroke.
func (p place) replace(ctx context.Context, name string, content []byte, durable bool) (err error) {
	f, err := os.OpenFile(p.uniqueEntry(scratchPrefix), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if _, err = f.Write(content); err == nil && durable {
		err = f.Sync()
	}
	// After a hang of the mount, the lock and its record may be another run's.
	if err = cmp.Or(err, f.Close(), ctx.Err()); err == nil {
		err = rename(f.Name(), p.entry(name))
	}
	if err != nil {
		_ = os.Remove(f.Name())
		return err
	}
	if durable {
		return recordfile.SyncDir(string(p))
	}
	return nil
}
