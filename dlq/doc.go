// Package dlq keeps a chain's failures as dead letters, in a Kafka topic or in
// JSON Lines files, and reads them back. It works on any runner.
//
//	records := kafkaio.Read(s, cluster, "orders")
//	in := weir.Of[kafkaio.Record](s, records).WithOrigin(dlq.KafkaOrigin)
//	res := weir.Apply(in, "Parse", parse).Result()
//	dlq.Write(s, cluster, "orders-dlq", res.Failures)
//
// With [KafkaOrigin] a dead letter is the source record itself with a diagnosis
// in further headers, and `weir dlq replay` can send it again. Any other origin
// gives only its text: see [Unmasked].
package dlq
