package meaning

import "math"

// A vector is an embedding's direction, in one signed byte for each dimension. That is a quarter of
// the bytes for a search to read, and moves a cosine by about a thousandth.
type vector []byte

func newVector(embedding []float64) vector {
	largest := math.SmallestNonzeroFloat64
	for _, x := range embedding {
		largest = max(largest, math.Abs(x))
	}
	v := make(vector, len(embedding))
	for i, x := range embedding {
		v[i] = byte(int8(math.Round(x / largest * math.MaxInt8)))
	}
	return v
}

// cosine is 1 for vectors that point the same way, and 0 for those that cannot be compared.
func (v vector) cosine(w vector) float64 {
	if len(v) != len(w) {
		return 0
	}
	var vw, vv, ww int64
	for i := range v {
		a, b := int64(int8(v[i])), int64(int8(w[i]))
		vw, vv, ww = vw+a*b, vv+a*a, ww+b*b
	}
	return float64(vw) / math.Sqrt(max(1, float64(vv)*float64(ww)))
}

// same allows for the way that one model's arithmetic varies with the machine and the batch.
func (v vector) same(w vector) bool { return v.cosine(w) > 0.99 }
