"""Answer the questions with LlamaIndex on its defaults, given thinkact's model file and embedding model.

It needs an environment of its own:
pip install llama-index-core llama-index-readers-file llama-index-embeddings-huggingface \
    llama-index-llms-openai-like docx2txt python-pptx openpyxl ebooklib html2text nbconvert xlrd CLONE

The model runs on llama.cpp's server with thinkact's kernels, or with THINKACT_KERNELS=off as it comes.
"""

import asyncio
import os

from questions import answer_all, parser

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # LlamaIndex itself reports nothing unless given a handler
LOOP = asyncio.new_event_loop()  # the model's client keeps its connections in one


def serve(weights):
    """llama.cpp's server in this process, so that its CPU time is counted."""
    from thinkact.models.local import kernels

    with_kernels = kernels.load().used
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = weights
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = int(os.getenv("THINKACT_THREADS", -1))
    params.hostnames, params.offline, params.verbosity = ["127.0.0.1"], True, -1
    params.n_ctx, params.n_parallel, params.cache_ram_mib = 8192, 1, 0
    params.no_extra_bufts = with_kernels
    return xllamacpp.Server(params)


def react_answerer(index):
    """Its ReAct agent, with the index's retriever and our calculator as tools, and four steps."""
    from llama_index.core.agent.workflow import ReActAgent
    from llama_index.core.tools import RetrieverTool
    from llama_index.core.workflow import Context

    import thinkact

    def calculate(expression: str) -> str:
        """Work out an arithmetic expression."""
        return thinkact.calculate(expression)

    description = "Search the user's documents. Use it for every question."
    search = RetrieverTool.from_defaults(index.as_retriever(), name="search", description=description)
    agent = ReActAgent(tools=[search, calculate], early_stopping_method="generate")

    async def converse(questions):
        context = Context(agent)
        for question in questions:
            reply = await agent.run(question, ctx=context, max_iterations=4)
        return {"answer": str(reply), "tools": [call.tool_name for call in reply.tool_calls]}

    return lambda *questions: LOOP.run_until_complete(converse(questions))


def main():
    from llama_index.core import Settings, SimpleDirectoryReader, VectorStoreIndex
    from llama_index.embeddings.huggingface import HuggingFaceEmbedding
    from llama_index.llms.openai_like import OpenAILike

    flags = parser(__doc__)
    flags.add_argument("--weights", required=True, help="The GGUF file.")
    flags.add_argument("--embedder", required=True)
    flags.add_argument("--react", action="store_true", help="Its ReAct agent, in place of its query engine.")
    options = flags.parse_args()
    if options.react:  # a search then shows about as much as ours; its default shows four times that
        Settings.chunk_size, Settings.chunk_overlap = 320, 20
    server = serve(options.weights)
    Settings.embed_model = HuggingFaceEmbedding(options.embedder)
    Settings.llm = OpenAILike(
        api_base=f"{server.listening_address}/v1",
        api_key="none",
        is_chat_model=True,
        context_window=8192,
        temperature=0,
        max_tokens=256,
        timeout=7200,
        additional_kwargs={"extra_body": {"chat_template_kwargs": {"enable_thinking": False}}},
    )

    def answerer(folder):
        documents = SimpleDirectoryReader(folder, recursive=True).load_data()
        index = VectorStoreIndex.from_documents(documents)
        if options.react:
            return react_answerer(index)
        engine = index.as_query_engine()

        def answer(question):
            response = engine.query(question)
            return {"answer": str(response), "shown": "\n".join(node.text for node in response.source_nodes)}

        return answer

    answer_all(options, answerer)


if __name__ == "__main__":
    main()
