package checkout

import (
	"context"
	"io"
	"os"
	"path/filepath"
)

// A Folder is a project's files without a checkout, as a build has them. It can only be tested, and
// nothing is noted of a pass.
type Folder struct{ files Checkout }

// OpenFolder opens dir as the top of a project.
func OpenFolder(dir string) (_ *Folder, err error) {
	f := &Folder{}
	if f.files.Top, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	f.files.root, err = os.OpenRoot(f.files.Top)
	return f, err
}

// Close releases the folder.
func (f *Folder) Close() error { return f.files.root.Close() }

// Tests returns the tests of a list in the folder, as [Checkout.Tests] does those of [TestsFile].
func (f *Folder) Tests(list string) ([]Test, error) {
	name, err := f.files.resolve(list)
	if err != nil {
		return nil, err
	}
	return f.files.testsIn(name)
}

// Run runs a test, and copies all that it writes to output.
func (f *Folder) Run(ctx context.Context, t Test, output io.Writer) (Outcome, error) {
	return f.files.execute(ctx, t, output)
}
