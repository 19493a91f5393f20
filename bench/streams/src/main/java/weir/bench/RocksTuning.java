package weir.bench;

import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.Cache;
import org.rocksdb.CompressionType;
import org.rocksdb.DataBlockIndexType;
import org.rocksdb.Filter;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;

/** Tunes one store for random reads of millions of small entries, half of which find nothing. */
public final class RocksTuning implements RocksDBConfigSetter {
  // Holds all of a store's blocks. It takes memory only as it fills.
  private final Cache blocks = new LRUCache(128L << 20);
  private final Filter bloom = new BloomFilter(10);

  @Override
  public void setConfig(String store, Options options, Map<String, Object> config) {
    BlockBasedTableConfig table = (BlockBasedTableConfig) options.tableFormatConfig();
    table.setBlockCache(blocks);
    table.setFilterPolicy(bloom);
    // Finds a key in its block without a binary search.
    table.setDataBlockIndexType(DataBlockIndexType.kDataBlockBinaryAndHash);
    options.setTableFormatConfig(table);

    // A read of a key that the memtable lacks skips its skip list.
    options.setMemtableWholeKeyFiltering(true);
    options.setMemtablePrefixBloomSizeRatio(0.1);
    // Twice the default of Kafka Streams, for half as many files to search and compact.
    options.setWriteBufferSize(32L << 20);
    // CPU is scarcer here than disk.
    options.setCompressionType(CompressionType.NO_COMPRESSION);
  }

  @Override
  public void close(String store, Options options) {
    blocks.close();
    bloom.close();
  }
}
