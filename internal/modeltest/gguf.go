//go:build ollama

package modeltest

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
)

// width is the length of a tiny model's vectors. Each word has an axis, and all other tokens share the first.
const width = 64

// The places of the tokens that every tiny model has. The 256 bytes follow, and then its words.
const (
	endToken  = 2
	firstWord = 4 + 256
)

// A tiny model is a llama of one layer whose feed-forward weights are zero. If it talks, so are those
// of its attention, so that what follows a token depends on that token alone.
type tiny struct {
	words  []string          // each is one token
	next   map[string]string // the word that follows a word; after any other token, the reply ends
	embeds bool              // it gives the mean of a text's tokens, and does not chat
}

// gguf returns the model's file.
func (m tiny) gguf() []byte {
	const normal, unknown, control, userDefined, oneByte = 1, 2, 3, 4, 6
	tokens, kinds := []string{"<unk>", "<s>", "</s>", "▁"}, []int32{unknown, control, control, normal}
	for b := range 256 {
		tokens, kinds = append(tokens, fmt.Sprintf("<0x%02X>", b)), append(kinds, oneByte)
	}
	tokens, kinds = append(tokens, m.words...), append(kinds, slices.Repeat([]int32{userDefined}, len(m.words))...)

	in, out := make([]float32, len(tokens)*width), make([]float32, len(tokens)*width)
	for token := range tokens {
		axis, next := max(0, token-firstWord+1), endToken
		if word, ok := m.next[tokens[token]]; ok {
			next = firstWord + slices.Index(m.words, word)
		}
		in[token*width+axis], out[next*width+axis] = 1, 10
	}
	norm := slices.Repeat([]float32{1}, width)
	tensors := map[string][]float32{"token_embd": in, "output": out, "output_norm": norm, "blk.0.attn_norm": norm, "blk.0.ffn_norm": norm}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		tensors["blk.0."+name] = make([]float32, width*width)
	}
	facts := map[string]any{
		"general.architecture": "llama", "general.file_type": uint32(0),
		"llama.context_length": uint32(32768), "llama.block_count": uint32(1),
		"llama.embedding_length": uint32(width), "llama.feed_forward_length": uint32(width),
		"llama.attention.head_count": uint32(1), "llama.attention.head_count_kv": uint32(1),
		"llama.attention.layer_norm_rms_epsilon": float32(1e-5),

		"tokenizer.ggml.model": "llama", "tokenizer.ggml.tokens": tokens, "tokenizer.ggml.token_type": kinds,
		"tokenizer.ggml.scores":       make([]float32, len(tokens)),
		"tokenizer.ggml.bos_token_id": uint32(1), "tokenizer.ggml.eos_token_id": uint32(endToken),
	}
	if m.embeds {
		// With no queries or keys, attention gives the last token the mean of all, which then drowns its own.
		facts["llama.pooling_type"] = uint32(3) // the last token's vector is the text's
		for axis := range width {
			tensors["blk.0.attn_v"][axis*width+axis], tensors["blk.0.attn_output"][axis*width+axis] = 1, 1e5
		}
		norm[0] = 0.01 // Other tokens hardly count.
	}
	return encodeGGUF(facts, tensors)
}

// encodeGGUF writes version 3 of the format. Each tensor has rows of the model's width, which keeps them aligned.
func encodeGGUF(facts map[string]any, tensors map[string][]float32) []byte {
	const typeUint32, typeInt32, typeFloat32, typeString, typeArray uint32 = 4, 5, 6, 8, 9
	const tensorOfFloat32, alignment = uint32(0), 32
	file := []byte("GGUF")
	put := func(values ...any) {
		for _, value := range values {
			if text, ok := value.(string); ok {
				file = append(binary.LittleEndian.AppendUint64(file, uint64(len(text))), text...)
			} else {
				file, _ = binary.Append(file, binary.LittleEndian, value) // Each has a fixed size.
			}
		}
	}
	put(uint32(3), uint64(len(tensors)), uint64(len(facts)))
	for _, key := range slices.Sorted(maps.Keys(facts)) {
		switch value := facts[key].(type) {
		case uint32:
			put(key, typeUint32, value)
		case float32:
			put(key, typeFloat32, value)
		case string:
			put(key, typeString, value)
		case []int32:
			put(key, typeArray, typeInt32, uint64(len(value)), value)
		case []float32:
			put(key, typeArray, typeFloat32, uint64(len(value)), value)
		case []string:
			put(key, typeArray, typeString, uint64(len(value)))
			for _, text := range value {
				put(text)
			}
		}
	}
	var weights []float32
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		shape := []uint64{width}
		if rows := len(tensors[name]) / width; rows > 1 {
			shape = append(shape, uint64(rows))
		}
		put(name+".weight", uint32(len(shape)), shape, tensorOfFloat32, uint64(4*len(weights)))
		weights = append(weights, tensors[name]...)
	}
	put(make([]byte, (alignment-len(file)%alignment)%alignment), weights)
	return file
}
