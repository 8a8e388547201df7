// Asks for one answer through a JavaScript SDK, and prints each piece of its text as a line of JSON.
// Usage: node ask.js SDK URL PROMPT
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import { streamText } from "ai";
import { Ollama } from "ollama";
import OpenAI from "openai";

const [sdk, url, prompt] = process.argv.slice(2);
const show = (text) => text && console.log(JSON.stringify(text));
const options = { baseURL: `${url}/v1`, apiKey: "none", maxRetries: 0 };
const request = { model: "m", messages: [{ role: "user", content: prompt }] };

async function vercel(model) {
  for await (const part of streamText({ model, prompt, maxRetries: 0, onError() {} }).fullStream) {
    if (part.type === "error") throw part.error;
    if (part.type === "text-delta") show(part.text);
  }
}

const sdks = {
  "openai chat": () => new OpenAI(options).chat.completions.stream(request).on("content", show).finalMessage(),
  "openai responses": () =>
    new OpenAI(options).responses
      .stream({ model: "m", input: prompt })
      .on("response.output_text.delta", (event) => show(event.delta))
      .finalResponse(),
  anthropic: () =>
    new Anthropic({ ...options, baseURL: url }).messages
      .stream({ ...request, max_tokens: 99 })
      .on("text", show)
      .finalMessage(),
  async ollama() {
    for await (const part of await new Ollama({ host: url }).chat({ ...request, stream: true })) {
      show(part.message.content);
    }
  },
  async genai() {
    const { models } = new GoogleGenAI({ apiKey: "none", httpOptions: { baseUrl: url } });
    for await (const chunk of await models.generateContentStream({ model: "m", contents: prompt })) {
      for (const part of chunk.candidates?.[0].content.parts ?? []) show(!part.thought && part.text);
    }
  },
  "ai chat": () => vercel(createOpenAI(options).chat("m")),
  "ai responses": () => vercel(createOpenAI(options).responses("m")),
  "ai anthropic": () => vercel(createAnthropic(options)("m")),
};

try {
  await sdks[sdk]();
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
