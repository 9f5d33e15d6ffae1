import type * as z from 'zod';
import { grantSchema, storedApprovalSchema } from '../domain/approval.ts';
import { storedKeySchema } from '../domain/caller.ts';
import { ForgeError } from '../domain/errors.ts';
import { profileChoiceSchema } from '../domain/profile.ts';
import { storedQuestionSchema } from '../domain/question.ts';
import {
  acceptedConfigSchema,
  acceptedSkillSchema,
  acceptedToolSchema,
  alertSchema,
} from '../domain/trust.ts';
import type { Warnings } from './background.ts';
import type { Collection, Store } from './store.ts';
import { parseStored } from './tables.ts';

type BuiltIn =
  | 'tools'
  | 'configs'
  | 'profile'
  | 'skills'
  | 'keys'
  | 'approvals'
  | 'questions'
  | 'grants'
  | 'alerts';

export function builtInCollections(collection: Store['collection']): Pick<Store, BuiltIn> {
  return {
    tools: collection('tools', acceptedToolSchema),
    configs: collection('configs', acceptedConfigSchema),
    profile: collection('profile', profileChoiceSchema),
    skills: collection('skills', acceptedSkillSchema),
    keys: collection('keys', storedKeySchema),
    approvals: collection('approvals', storedApprovalSchema),
    questions: collection('questions', storedQuestionSchema),
    grants: collection('grants', grantSchema),
    alerts: collection('alerts', alertSchema),
  };
}

/** Makes each collection once, so that all of its users share what it holds in memory. */
export function oncePerName(create: Store['collection']): Store['collection'] {
  const made = new Map<string, unknown>();
  return <Value>(name: string, schema: z.ZodType<Value>) => {
    if (!made.has(name)) made.set(name, create(name, schema));
    return made.get(name) as Collection<Value>;
  };
}

/** Turns a collection's values into JSON and back. */
export class Codec<Value> {
  constructor(
    readonly collection: string,
    private readonly schema: z.ZodType<Value>,
    private readonly warnings: Warnings,
  ) {}

  /** Refuses a value that could not be read back. */
  encode(value: Value): string {
    const json = JSON.stringify(value);
    const issue = this.schema.safeParse(JSON.parse(json)).error?.issues[0];
    if (!issue) return json;
    const place = [this.collection, ...issue.path].join('.');
    throw new ForgeError('invalid', `This record cannot be stored. ${issue.message}.`, { place });
  }

  decodeInto(values: Map<string, Value>, rows: readonly { id: string; value: string }[]): Map<string, Value> {
    for (const row of rows) {
      const value = this.decode(row.value);
      if (value === undefined) values.delete(row.id);
      else values.set(row.id, value);
    }
    return values;
  }

  /** A record that fails its schema counts as absent, so that the others can still be read. */
  decode(json: string): Value | undefined {
    const value = parseStored(this.schema, json);
    if (value !== undefined) return value;
    this.warnings.raise(
      `collection ${this.collection}`,
      `Some stored ${this.collection} are in a form that this Forge cannot read, and are left out.`,
    );
    return undefined;
  }
}
