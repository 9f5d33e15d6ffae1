import pg from 'pg';
import { decoded, encodeJson } from '../../json/encode.ts';
import { CONNECT_TIMEOUT_MS } from '../limits.ts';
import { toCell, type SqlCell, type Table } from '../tables.ts';
import { connectionOf, type DatabaseAddress } from './address.ts';

/** Runs one statement, and gives its rows as lists of cells. */
export type Query = (sql: string, ...values: unknown[]) => Promise<unknown[][]>;

export function clientOptions(address: DatabaseAddress): pg.ClientConfig {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  return {
    ...connectionOf(address.url, process.env),
    fallback_application_name: 'forge-mcp',
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    types,
  };
}

export function queryOn(client: pg.ClientBase | pg.Pool, address: DatabaseAddress): Query {
  return async (text, ...values) => {
    try {
      return (await client.query<unknown[]>({ text, values, rowMode: 'array' })).rows;
    } catch (error) {
      throw address.explain(error);
    }
  };
}

/** A broken connection fails its queries too, and that is where it is dealt with. */
export function ignoreError(): void {}

export async function connect(address: DatabaseAddress, options: pg.ClientConfig = {}): Promise<pg.Client> {
  try {
    const client = new pg.Client({ ...clientOptions(address), ...options }).on('error', ignoreError);
    await client.connect().catch((error: unknown) => {
      void client.end();
      throw error;
    });
    return client;
  } catch (error) {
    throw address.explain(error);
  }
}

/** SQL for the number of the advisory lock whose name is given by the SQL `name`. */
export function lockOf(kind: string, name = `''`): string {
  return `hashtextextended('forge ${kind} ' || ${name}, 0)`;
}

/** SQL for the rows in the parameter `$1`, a list made by `jsonOfRows`. */
export function givenRows(table: { name: string }): string {
  return `json_populate_recordset(NULL::${table.name}, $1)`;
}

export function jsonOfRow<Row extends Record<string, SqlCell>>(
  table: Table<Row>,
  row: Row,
  extra?: object,
): string {
  const cells = table.cellsOf(row);
  const fields: Record<string, unknown> = { ...extra };
  table.columns.forEach((column, at) => (fields[column] = cells[at]));
  return decoded(encodeJson(fields));
}

export function jsonOfRows(rows: readonly string[]): string {
  return `[${rows.join(',')}]`;
}

export function insertInto(table: { name: string; list: string }): string {
  return `INSERT INTO ${table.name} (${table.list}) SELECT ${table.list} FROM ${givenRows(table)}`;
}

export async function insert<Row extends Record<string, SqlCell>>(
  query: Query,
  table: Table<Row>,
  rows: readonly Row[],
): Promise<void> {
  await query(insertInto(table), jsonOfRows(rows.map((row) => jsonOfRow(table, row))));
}

export async function select<Row extends Record<string, SqlCell>>(
  query: Query,
  table: Table<Row>,
  clauses: string,
  ...values: SqlCell[]
): Promise<Row[]> {
  const rows = await query(`SELECT ${table.list} FROM ${table.name} ${clauses}`, ...values.map(toCell));
  return rows.map((cells) => table.rowOf(cells));
}
