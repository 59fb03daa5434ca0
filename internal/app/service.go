package app

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/release"
	"ocx/internal/systemd"
	"ocx/internal/tool"
)

var serviceTool = tool.Define(tool.Spec{
	Name: "service", Group: group, Where: tool.Host, Changes: true,
	Doc: "Write a systemd unit for up, serve or daemon, under which a restart leaves runs alive. The unit gets this program, root and PATH. Nothing is started or enabled: it prints the commands for that.",
}, service)

type serviceInput struct {
	Role         string   `json:"role" choices:"up,serve,daemon" doc:"the command to run"`
	Repositories []string `json:"repositories,omitempty" arg:"optional" doc:"what up or serve is to serve"`
	Listen       string   `json:"listen,omitempty" doc:"as for up and serve"`
	reach
	Credentials string `json:"credentials,omitempty" doc:"as for daemon"`
	Pinned      bool   `json:"pinned,omitempty" doc:"as for up, serve and daemon"`
	Scope       string `json:"scope,omitempty" choices:"system,user" doc:"whose systemd runs it; by default the system's for root, and else your own"`
	Account     string `json:"account,omitempty" doc:"whom a system's unit runs as; by default, you"`
	Name        string `json:"name,omitempty" doc:"the unit's name; by default ocx-ROLE"`
	Into        string `json:"into,omitempty" doc:"the folder to write in; by default the one that systemd reads"`
}

type serviceResult struct {
	File     string   `json:"file"`
	Unit     string   `json:"unit" doc:"the file's text"`
	Commands []string `json:"commands" doc:"what starts it, now and at each boot"`
}

func service(_ context.Context, call *tool.Call, in serviceInput) (result serviceResult, err error) {
	in.Name = cmp.Or(strings.TrimSuffix(in.Name, ".service"), "ocx-"+in.Role)
	unit := systemd.Unit{Description: "OCX " + in.Role, System: in.Scope == "system" || in.Scope == "" && os.Geteuid() == 0, Env: serviceEnv(call)}
	if !protocol.IsName(in.Name) {
		return result, tool.Errorf(tool.Invalid, "%.64q cannot name a unit: %s", in.Name, protocol.NameRule)
	}
	if unit.Command, err = in.command(call); err != nil {
		return result, err
	}
	if unit.Account, err = in.account(unit.System); err != nil {
		return result, err
	}
	if result.Unit, err = unit.Text(); err != nil {
		return result, tool.Errorf(tool.Setup, "%w", err)
	}
	usual, systemctl := "/etc/systemd/system", "systemctl "
	if !unit.System {
		config, err := os.UserConfigDir()
		if err != nil {
			return result, tool.Errorf(tool.Setup, "%w", err)
		}
		usual, systemctl = filepath.Join(config, "systemd", "user"), "systemctl --user "
		result.Commands = []string{"loginctl enable-linger"} // Without it, logging out ends the runs.
	} else if os.Geteuid() != 0 {
		systemctl = "sudo " + systemctl
	}
	folder, name := absolute(call, cmp.Or(in.Into, usual)), in.Name+".service"
	if result.File = filepath.Join(folder, name); folder != usual {
		name = tool.Quote(result.File)
	}
	result.Commands = append(result.Commands, systemctl+"daemon-reload", systemctl+"enable --now "+name)

	if old, err := os.ReadFile(result.File); err == nil && !strings.HasPrefix(string(old), systemd.Mark) {
		return result, tool.Errorf(tool.Conflict, "%s exists, and ocx service did not write it", result.File).WithFix("move it away, or give --name")
	}
	return result, call.Change("write "+result.File, func() error {
		err := cmp.Or(os.MkdirAll(folder, 0o755), os.WriteFile(result.File, []byte(result.Unit), 0o644))
		if errors.Is(err, fs.ErrPermission) {
			return tool.Errorf(tool.Setup, "%w", err).WithFix("give --scope user, or --into a folder of your own")
		}
		return err
	})
}

// command checks the role's inputs, and writes them so that they mean the same in any folder.
func (in serviceInput) command(call *tool.Call) ([]string, error) {
	serves := len(in.Repositories)+len(in.TrustProxy) > 0 || in.Listen+in.URL+in.Cert+in.Key != ""
	switch {
	case in.Role == "daemon" && serves:
		return nil, tool.Errorf(tool.Invalid, "a daemon serves nothing, so of the roles' inputs it takes only --credentials and --pinned")
	case in.Role != "daemon" && in.Credentials != "":
		return nil, tool.Errorf(tool.Invalid, "only a daemon takes --credentials")
	case in.Role == "up" && len(in.Repositories) > 1:
		return nil, tool.Errorf(tool.Invalid, "up serves one project; serve takes several")
	case in.Role == "daemon":
		in.Credentials = cmp.Or(in.Credentials, os.Getenv("OCX_CREDENTIALS"))
	}
	self, err := release.Lasting()
	if _, badReach := in.check(call); err != nil || badReach != nil {
		return nil, cmp.Or(err, badReach)
	}
	command := []string{self, in.Role, "--root=" + call.Root}
	flag := func(name, value string, isPath bool) {
		if value != "" && isPath {
			value = absolute(call, value)
		}
		if value != "" {
			command = append(command, "--"+name+"="+value)
		}
	}
	flag("listen", in.Listen, false)
	flag("url", in.URL, false)
	flag("cert", in.Cert, true)
	flag("key", in.Key, true)
	flag("credentials", in.Credentials, true)
	if in.Pinned {
		command = append(command, "--pinned")
	}
	for _, proxy := range in.TrustProxy {
		flag("trust-proxy", proxy, false)
	}
	for _, name := range in.Repositories {
		file := absolute(call, name)
		if _, missing := os.Stat(file); missing != nil || in.Role == "serve" {
			if file, err = findRepository(call, name); err != nil {
				return nil, err
			}
		}
		command = append(command, file)
	}
	return command, nil
}

func (in serviceInput) account(system bool) (string, error) {
	if !system {
		if in.Account != "" {
			return "", tool.Errorf(tool.Invalid, "a user's unit runs as that user").WithFix("give --scope system with --account")
		}
		return "", nil
	}
	account, err := user.Current()
	if in.Account != "" {
		account, err = user.Lookup(in.Account)
	}
	if err != nil {
		return "", tool.Errorf(tool.Invalid, "%w", err).WithFix("give --account with an account of this machine")
	}
	return account.Username, nil
}

// serviceEnv returns what finds programs and whom to trust. Any account can read a unit, so it leaves
// out the variables for proxies, which may hold a password.
func serviceEnv(call *tool.Call) (env []string) {
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(folder string) bool { return !filepath.IsAbs(folder) })
	if len(folders) > 0 {
		env = append(env, "PATH="+strings.Join(folders, ":"))
	}
	if file := os.Getenv("SSL_CERT_FILE"); file != "" {
		env = append(env, "SSL_CERT_FILE="+absolute(call, file))
	}
	if folders := os.Getenv("SSL_CERT_DIR"); folders != "" {
		env = append(env, "SSL_CERT_DIR="+folders)
	}
	return env
}

func (r serviceResult) Show(p *tool.Page) {
	p.Field("unit", r.File)
	p.Text(r.Unit)
	p.Note("Nothing has been started. To start it, now and at each boot:")
	for _, command := range r.Commands {
		p.Next(command, "")
	}
}
