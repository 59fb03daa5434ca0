package vault

import (
	"context"

	"ocx/internal/protocol"
	"ocx/internal/store"
)

// Caps returns the caps on spending that an admin has set, by scope: those that stand, and those raised for one day.
func (v *Vault) Caps(ctx context.Context, day string) (standing, raised map[string]protocol.Dollars, err error) {
	caps, err := store.Rows(ctx, v.db, func(c *protocol.Cap) []any { return []any{&c.Scope, &c.Day, &c.Dollars} },
		`SELECT scope, day, dollars FROM cap WHERE day IN ('', ?)`, day)
	standing = map[string]protocol.Dollars{}
	raised = map[string]protocol.Dollars{}
	for _, c := range caps {
		if c.Day == "" {
			standing[c.Scope] = c.Dollars
		} else {
			raised[c.Scope] = c.Dollars
		}
	}
	return standing, raised, err
}

// SetCap sets a scope's cap for one day or, with no day, from now on. It takes the place of any earlier raise.
func (v *Vault) SetCap(ctx context.Context, c protocol.Cap) error {
	return v.durably(ctx, func(tx store.Conn) error {
		if err := store.Exec(ctx, tx, `DELETE FROM cap WHERE scope = ? AND day != ''`, c.Scope); err != nil {
			return err
		}
		return store.Exec(ctx, tx, `REPLACE INTO cap VALUES (?, ?, ?)`, c.Scope, c.Day, float64(c.Dollars))
	})
}

// Prices returns the rates that an admin has set, by model.
func (v *Vault) Prices(ctx context.Context) (map[string]protocol.Rates, error) {
	prices, _, err := store.Object[map[string]protocol.Rates](ctx, v.db, `SELECT json_group_object(model, json(rates)) FROM price`)
	return prices, err
}

// SetPrice sets a model's rates.
func (v *Vault) SetPrice(ctx context.Context, model string, rates protocol.Rates) error {
	return v.changeDurably(ctx, `REPLACE INTO price VALUES (?, ?)`, model, store.JSON{V: rates})
}

// ForgetPrice takes an admin's rates for a model away.
func (v *Vault) ForgetPrice(ctx context.Context, model string) error {
	return v.changeDurably(ctx, `DELETE FROM price WHERE model = ?`, model)
}
