FROM python:3.11-slim

# Generic machine code, since the image may run on another processor than it was built on.
ENV PYTHONUNBUFFERED=1 \
    NUMBA_CPU_NAME=generic \
    TREE_EXPLORER_CACHE=/opt/kernels \
    STREAMLIT_SERVER_ADDRESS=0.0.0.0 \
    STREAMLIT_SERVER_HEADLESS=true

WORKDIR /opt/tree-explorer
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt

COPY .streamlit .streamlit
COPY sample_data sample_data
COPY engine engine
# numba checks each source file's time, and image layers keep only whole seconds of it.
RUN find engine -type f -exec touch --date=@1000000000 {} + \
    && python -m engine.warmup \
    && chmod -R a+rX /opt/kernels
COPY explorer explorer
COPY app.py .

RUN useradd --uid 10001 --no-create-home explorer
USER 10001
EXPOSE 8501
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8501/_stcore/health', timeout=4)"]
CMD ["python", "-m", "explorer.server"]
