package fossil

import (
	"os"
	"path/filepath"
)

// CheckoutFiles are the names, new and old, of Fossil's database at the top of a checkout.
var CheckoutFiles = []string{".fslckout", "_FOSSIL_"}

// CheckoutAround returns the top of the checkout that holds dir.
func CheckoutAround(dir string) (top string, found bool) {
	for top = dir; ; top = filepath.Dir(top) {
		for _, name := range CheckoutFiles {
			if info, err := os.Stat(filepath.Join(top, name)); err == nil && info.Mode().IsRegular() {
				return top, true
			}
		}
		if top == filepath.Dir(top) {
			return "", false
		}
	}
}
