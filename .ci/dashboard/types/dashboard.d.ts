// Types that JSDoc cannot say readably. The dashboard imports them as "#types".
import type { TargetedEvent } from "preact";
import type { paths } from "#schema";

export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
export type Query = Record<string, string | number | boolean | null | undefined>;

/** What follows the "?" in the page's own address. */
export type PageQuery = Partial<Record<string, string>>;

/** What `condition && value` gives when the condition fails. */
export type Absent = false | "" | null | undefined;

export type FormHandler = (event: TargetedEvent<HTMLFormElement>) => void;
export type InputHandler = (event: TargetedEvent<HTMLInputElement>) => void;
export type SelectHandler = (event: TargetedEvent<HTMLSelectElement>) => void;

/** An address made by `url()`. It remembers its path, from which the answer's type follows. */
export type Address<Path extends string> = string & { readonly path?: Path };

/** The JSON with which the API answers a request, according to its OpenAPI schema. */
export type Answer<M extends Method, Path extends string> = Success<Operation<M, Path>>;

/** One item of the paged list at a path. */
export type Item<Path extends string> =
  Answer<"GET", Path> extends { items: (infer Each)[] } ? Each : unknown;

/** Refuses, as an argument's type, a path at which the API has no such route. */
export type Served<M extends Method, Path extends string> = [Operation<M, Path>] extends [never]
  ? { error: "The API has no such route" }
  : unknown;

type Operation<M extends Method, Path extends string> = Path extends unknown
  ? {
      [Route in keyof paths]: Matches<Route, `/v1${Path}`> extends true
        ? NonNullable<paths[Route][Lowercase<M>]>
        : never;
    }[keyof paths]
  : never;

type Success<Op> = Op extends { responses: infer Responses }
  ? Json<Responses[keyof Responses & (200 | 201 | 202 | 204)]>
  : never;

type Json<Response> = Response extends { content: { "application/json": infer Body } }
  ? Body
  : null;

/** Compares segment by segment. A route's `{parameter}` matches any one segment. */
type Matches<Route, Path> = Route extends `${infer RouteHead}/${infer RouteRest}`
  ? Path extends `${infer Head}/${infer Rest}`
    ? Head extends Segment<RouteHead>
      ? Matches<RouteRest, Rest>
      : false
    : false
  : Path extends `${string}/${string}`
    ? false
    : Path extends Segment<Route>
      ? true
      : false;

type Segment<Name> = Name extends `{${string}}` ? string : Name;
