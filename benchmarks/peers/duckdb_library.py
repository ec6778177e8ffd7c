"""Jobs over text in DuckDB: duckdb_library.py INPUT OUTPUT NAME [PATTERN]."""

import sys

import duckdb

source, output, name, *pattern = sys.argv[1:]
LINES = """read_csv($source, columns = {'line': 'VARCHAR'}, delim = '\x01', quote = '', escape = '',
                    header = false, auto_detect = false)"""
WORDS = f"SELECT unnest(string_split(line, ' ')) AS key FROM {LINES}"


def ranked(keys: str) -> str:
    return f"SELECT key, count(*) AS n FROM ({keys}) WHERE key <> '' GROUP BY key ORDER BY n DESC, key"


QUERIES = {
    "ngrams": ranked(
        """SELECT concat(unnest(w[:-3]), ' ', unnest(w[2:-2]), ' ', unnest(w[3:])) AS key FROM (
               SELECT list_filter(string_split(replace(text, chr(10), ' '), ' '), lambda word: word <> '') AS w
               FROM paragraphs)
           WHERE len(w) >= 3"""
    ),
    "grep": ranked(
        f"SELECT unnest(regexp_extract_all(line, $pattern)) AS key FROM {LINES} WHERE regexp_matches(line, $pattern)"
    ),
    "top": ranked(WORDS) + " LIMIT 100",
    "sort-by-value": ranked(WORDS),
    "count-lines": f"SELECT line, count(*) FROM {LINES} GROUP BY line ORDER BY line",
    "failures": f"""SELECT split_part(f[4], '/', 3) AS key, count(*)
                    FROM (SELECT string_split(line, ' ') AS f FROM {LINES})
                    WHERE f[5] >= '400' GROUP BY key ORDER BY key""",
}

parameters = {"output": output} | ({"pattern": pattern[0]} if pattern else {})
if name == "ngrams":
    # The file is one row, which one thread splits. From a table, all threads take paragraphs.
    duckdb.execute(
        r"""CREATE TABLE paragraphs AS
            SELECT unnest(regexp_split_to_array(content, '\n *\n')) AS text FROM read_text($source)""",
        {"source": source},
    )
else:
    parameters["source"] = source
duckdb.execute(
    f"COPY ({QUERIES[name]}) TO $output (FORMAT csv, HEADER false, DELIMITER '\t', QUOTE '', ESCAPE '')", parameters
)
