package release

import "testing"

func TestGatherRefusesMoreThan190MiB(t *testing.T) {
	sum := hash([]byte("text"))
	files := map[string][]byte{
		GateFile: []byte(green), InventoryFile: []byte(sum + "  app\n" + sum + "  data\n"),
		"app": []byte("text"), "data": make([]byte, 190<<20-len("text")+1),
	}
	_, err := Gather("0123456789ab", "app", func(file string) ([]byte, error) { return files[file], nil })
	fails(t, err, "larger than the limit of 190")
}
