package terminal

import (
	"sync/atomic"
	"testing"
)

func TestARefusedKeyEndsOnlyTheTurn(t *testing.T) {
	const asksToSignIn = "\x1b]7501;state=blocked:app=agent:kind=auth\a"
	var refused atomic.Bool
	r := newRig(t, Config{KeyRefused: refused.Load}).listen()
	r.print(pasteOn + saysWorking + asksToSignIn + "sign in")
	r.shows("sign in")
	r.refuses("at a sign-in of the program's own")

	refused.Store(true)
	r.print(saysWorking + saysBlocked + " allow?")
	r.shows("allow?")
	r.refuses("at a question")
	r.print(saysWorking + asksToSignIn + setsTitle)
	r.types("again")
	r.reads(paste("again"))
}
