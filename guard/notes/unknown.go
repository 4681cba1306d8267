package notes

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"

	"runlock/backends"
)

// maxWithUnknown is the longest line that keeps its unknown fields. It leaves room for a history's runs.
const maxWithUnknown = backends.MaxNoteBytes / 2

// extensible is embedded last in each stored struct. It carries the fields that the struct does not
// know from [unmarshal] to [jsonLine].
type extensible struct {
	Unknown unknownFields `json:"(unknown),omitzero"`
}

// unknownFields has a JSON object in a string, so that the structs stay comparable.
type unknownFields struct{ object string }

func (u unknownFields) MarshalJSON() ([]byte, error) { return []byte(u.object), nil }

// unmarshal reads a line only once if it has no unknown fields.
func unmarshal(line []byte, into any) error {
	strict := json.NewDecoder(bytes.NewReader(line))
	strict.DisallowUnknownFields()
	if strict.Decode(into) == nil && strict.InputOffset() == int64(len(line)) {
		return nil
	}
	err := json.Unmarshal(line, into)
	keepUnknown(line, reflect.ValueOf(into).Elem())
	return err
}

// keepUnknown fills in each [extensible] in a value that has been decoded from the text.
func keepUnknown(text []byte, v reflect.Value) {
	var items []json.RawMessage
	if v.Kind() == reflect.Slice && json.Unmarshal(text, &items) == nil {
		for i := range min(len(items), v.Len()) {
			keepUnknown(items[i], v.Index(i))
		}
	}
	var fields map[string]json.RawMessage
	if v.Kind() != reflect.Struct || json.Unmarshal(text, &fields) != nil {
		return
	}
	for _, known := range reflect.VisibleFields(v.Type()) {
		tag, _, _ := strings.Cut(known.Tag.Get("json"), ",")
		for name, value := range fields {
			if tag != "" && strings.EqualFold(name, tag) { // as encoding/json matches them
				keepUnknown(value, v.FieldByIndex(known.Index))
				delete(fields, name)
			}
		}
	}
	if unknown := v.FieldByName("Unknown"); unknown.IsValid() && len(fields) > 0 {
		object, _ := json.Marshal(fields) // they have just been parsed
		unknown.Set(reflect.ValueOf(unknownFields{string(object)}))
	}
}

// jsonLine writes the unknown fields of each object after its known ones.
func jsonLine(value any) ([]byte, error) {
	rest, err := json.Marshal(value)
	keep := len(rest) <= maxWithUnknown
	var line []byte
	for {
		// No string can contain this, since its quotes would be escaped there.
		known, after, found := bytes.Cut(rest, []byte(`,"(unknown)":`))
		line = append(line, known...)
		if !found {
			return append(line, '\n'), err
		}
		var object json.RawMessage
		_ = json.NewDecoder(bytes.NewReader(after)).Decode(&object) // Marshal has checked it
		if keep {
			line = append(line, ',')
			line = append(line, object[1:len(object)-1]...)
		}
		rest = after[len(object):]
	}
}
